import shutil
from contextlib import closing

import numpy as np
import pytest

from agent.settings.paths import MFCC_CONFIG
from perception.recordings.media import read_audio
from perception.senses import Senses
from perception.speech.acoustics import MfccStream, mfcc_of
from perception.speech.activity import VoiceActivity
from perception.speech.transcription import Attempt, _fits_better
from tests.support import RATE, quiet, read_lines


@pytest.fixture(scope="module")
def speech(speak):
    return np.concatenate([quiet(1), speak("My brother lives in a small house by the river."), quiet(1)])


@pytest.mark.parametrize("size", [97, 320, 5000])
def test_streamed_mfccs_equal_the_whole_files(speech, size):
    stream = MfccStream(MFCC_CONFIG)
    parts = [stream.push(speech[start : start + size]) for start in range(0, len(speech), size)]
    last = stream.close()
    whole = mfcc_of(speech, MFCC_CONFIG)
    assert whole.shape == ((len(speech) - 400) // 160 + 1, 39)
    assert len(last) <= 4  # Everything else came out while the audio was still arriving.
    np.testing.assert_array_equal(np.concatenate([*parts, last]), whole)


def test_overloaded_audio_is_clipped_and_any_folder_name_works(speech, tmp_path):
    config = shutil.copy(MFCC_CONFIG, tmp_path / "größe.conf")
    np.testing.assert_array_equal(mfcc_of(9 * speech, config), mfcc_of(np.clip(9 * speech, -1, 1), MFCC_CONFIG))


def test_a_stretch_holds_its_own_frames_long_into_a_stream(speech):
    audio = np.concatenate([quiet(60), speech])
    with closing(Senses(MFCC_CONFIG)) as senses:
        for start in range(0, len(audio), 7000):
            senses.push_audio(audio[start : start + 7000])
        stretch = senses.cut(61, 63)
    np.testing.assert_array_equal(stretch.samples, audio[61 * RATE : 63 * RATE])
    np.testing.assert_array_equal(stretch.signals.audio.reshape(-1, 39), mfcc_of(audio, MFCC_CONFIG)[6100:6300])


def test_streamed_voice_activity_equals_the_whole_files(speech):
    whole, activity = VoiceActivity().push(speech), VoiceActivity()
    assert [
        item for start in range(0, len(speech), 320) for item in activity.push(speech[start : start + 320])
    ] == whole
    assert max(chance for time_s, chance in whole if time_s < 0.9) < 0.3
    assert min(chance for time_s, chance in whole if 1.5 < time_s < 2) > 0.6


@pytest.mark.parametrize("level", [0, 0.05])
def test_no_words_are_made_of_silence_or_noise(models, level):
    assert models.transcriber.transcribe(quiet(2, level)).text == ""


@pytest.mark.data
def test_real_speech_is_transcribed(models, data):
    from difflib import SequenceMatcher

    from dialogue.text.words import words

    for clip in read_lines(data / "speech/transcripts.jsonl")[:3]:
        heard = models.transcriber.transcribe(read_audio(data / "speech" / clip["file"])).text
        assert SequenceMatcher(None, words(heard), words(clip["text"])).ratio() > 0.7, heard


def test_mfccs_need_no_ascii_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "Zoë").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "Zoë"))
    with closing(MfccStream(MFCC_CONFIG)) as stream:
        assert stream.push(quiet(1)).shape[1] == 39


@pytest.mark.parametrize("word", ["no", "yeah"])
def test_a_word_said_twice_is_no_loop(models, speak, word):
    sound = np.concatenate([quiet(0.2), speak(f"{word.title()}, {word}."), quiet(0.2)])
    assert models.transcriber.transcribe(sound).text.lower().count(word) == 2


@pytest.mark.parametrize(
    ("chance", "foreign", "english", "is_foreign"),
    [(0.5, -0.2, -0.4, True), (0.99, -0.5, -0.4, True), (0.99, -1.8, -0.3, False), (0.45, -1.1, -1.7, False)],
)
def test_neither_an_accent_nor_a_mumble_is_another_language(chance, foreign, english, is_foreign):
    attempts = [Attempt("words", log_probability, 0, False, []) for log_probability in (foreign, english)]
    assert _fits_better(*attempts, chance) == is_foreign


def test_clear_english_is_trusted_and_french_sounds_are_not(models, speak):
    clear = models.transcriber.transcribe(speak("My brother lives in a small house by the river."))
    assert (clear.language, clear.all_doubtful_words) == (None, ())
    french = speak("[[ma mˈɛʁ ɛ tɔ̃bˈe malˈad livˈɛʁ dɛʁnjˈe e ʒə mɔkˈyp dˈɛl]]")
    assert models.transcriber.transcribe(french).all_doubtful_words
