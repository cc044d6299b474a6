"""Finds which of a recording's tracks and channels hold speech, and whether each speaker has their own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from scipy.ndimage import binary_closing, binary_dilation, uniform_filter1d

from perception.arrays import Flags, Floats
from perception.recordings.containers import Member
from perception.recordings.media import track_channels
from perception.recordings.soundtrack import Channel, Soundtrack, Spans
from perception.speech.activity import WINDOW_S, WINDOW_SAMPLES, VoiceActivity

MAX_CHANNELS = 32
SPEECH_PROBABILITY = 0.25  # Lower than for a turn, as what is not speech here is masked.
LEAD_DB = 6.0
LEAST_LEAD_S = 0.5
LEAST_LED_SHARE = 0.5  # Of all the speech in two channels, for them to be two speakers'.
SMOOTHING_WINDOWS = 7


@dataclass(frozen=True)
class Voice:
    """Where to listen for one speaker, and when."""

    channels: tuple[Channel, ...]
    spans: Spans


@dataclass(frozen=True)
class Layout:
    channels: tuple[Channel, ...]  # Together they hold everyone, each once.
    voices: dict[str, Voice] = field(default_factory=dict)  # Empty unless each speaker has a channel.


@dataclass(frozen=True)
class _Heard:
    """A value a window."""

    channel: Channel
    level_db: Floats  # Against this channel's own loud speech.
    is_speech: Flags
    loud_db: float


def find_layout(file: Member, by_speaker: Mapping[str, Member], max_s: float, notes: list[str]) -> Layout:
    """Channels are never averaged, as one may be the other inverted."""
    if by_speaker:
        best = [_fullest(_listen(list(_channels_of(own).values()), max_s)).channel for own in by_speaker.values()]
        return _by_voice(dict(zip(by_speaker, _listen(best, max_s), strict=True)))
    channels = _channels_of(file)
    if len(channels) == 1:
        return Layout(tuple(channels.values()))
    heard = dict(zip(channels, _listen(list(channels.values()), max_s), strict=True))
    # Either may be what makes the levels differ: the microphones' gains, or the voices.
    unscaled = {name: replace(item, level_db=item.level_db + item.loud_db) for name, item in heard.items()}
    heard = max(heard, unscaled, key=lambda levels: max(_led_shares(levels).values()))
    apart = _led_shares(heard)
    chosen = set(max(apart, key=apart.__getitem__))
    if apart[frozenset(chosen)] < LEAST_LED_SHARE:
        fullest = _fullest(list(heard.values()))
        name = next(name for name in heard if heard[name] is fullest)
        notes.append(f"the speech was taken from {name}, as no other channel or track has a voice of its own")
        return Layout((fullest.channel,))
    for name in heard:
        if name not in chosen and all(apart[frozenset((name, other))] >= LEAST_LED_SHARE for other in chosen):
            chosen.add(name)
    if unused := [name for name in heard if name not in chosen]:
        notes.append(f"these have no voice of their own, and were skipped: {', '.join(unused)}")
    return _by_voice({name: heard[name] for name in heard if name in chosen})


def _channels_of(file: Member) -> dict[str, Channel]:
    """By the names that `--interviewer` takes."""
    counts, channels = track_channels(*file), {}
    if sum(counts) > MAX_CHANNELS:
        raise ValueError(f"{file.name} has more than the limit of {MAX_CHANNELS} channels; keep those with speech")
    for track, count in enumerate(counts):
        for index in range(count):
            side = (" (left)", " (right)")[index] if count == 2 else ""
            parts = [f"track {track + 1}"] * (len(counts) > 1) + [f"channel {index + 1}{side}"] * (count > 1)
            channels[" ".join(parts)] = Channel(file, track, index if count > 1 else None)
    return channels


def _listen(channels: Sequence[Channel], max_s: float) -> list[_Heard]:
    measures = []
    for channel in channels:
        soundtrack, activity, pending = Soundtrack.measure((channel,), (), max_s), VoiceActivity(), np.zeros(0)
        powers, chances = [np.zeros(0)], list[float]()
        for second in soundtrack.seconds():
            chances += [chance for _, chance in activity.push(second)]
            pending = np.concatenate([pending, second / soundtrack.gain])
            whole, pending = np.split(pending, [len(pending) // WINDOW_SAMPLES * WINDOW_SAMPLES])
            powers.append(np.square(whole).reshape(-1, WINDOW_SAMPLES).mean(1))
        measures.append((np.concatenate(powers), np.array(chances) >= SPEECH_PROBABILITY))
    length, heard = 1 + max(len(power) for power, _ in measures), []
    for channel, (power, flags) in zip(channels, measures, strict=True):
        power, is_speech = np.pad(power, (0, length - len(power))), np.pad(flags, (0, length - len(flags)))
        level_db = 10 * np.log10(np.maximum(uniform_filter1d(power, SMOOTHING_WINDOWS), 1e-14))
        loud_db = float(np.percentile(level_db[is_speech], 98) if is_speech.any() else level_db.max())
        heard.append(_Heard(channel, np.maximum(level_db - loud_db, -60), is_speech, loud_db))
    return heard


def _fullest(heard: Sequence[_Heard]) -> _Heard:
    """The loudest of those with about the most speech."""
    most = max(item.is_speech.sum() for item in heard)
    return max((item for item in heard if item.is_speech.sum() >= 0.95 * most), key=lambda item: round(item.loud_db))


def _leads(one: _Heard, other: _Heard) -> Flags:
    return np.asarray(one.is_speech & (one.level_db > other.level_db + LEAD_DB))


def _led_shares(heard: Mapping[str, _Heard]) -> dict[frozenset[str], float]:
    return {frozenset((one, other)): _led_share(heard[one], heard[other]) for one, other in combinations(heard, 2)}


def _led_share(one: _Heard, other: _Heard) -> float:
    """The share of the speech in which one of them is clearly louder, or 0 unless each is so at times."""
    leads = _leads(one, other).sum(), _leads(other, one).sum()
    return float(sum(leads) / (one.is_speech | other.is_speech).sum()) if min(leads) * WINDOW_S >= LEAST_LEAD_S else 0


def _by_voice(heard: Mapping[str, _Heard]) -> Layout:
    """A microphone also picks up the others. Speech is its own speaker's where it is louder than that explains."""
    voices = {}
    for name, own in heard.items():
        is_own = own.is_speech.copy()
        for other in heard.values():
            if other is not own and (theirs := _leads(other, own)).any():
                leak_db = np.median((own.level_db - other.level_db)[theirs])
                is_own &= own.level_db > other.level_db + min(leak_db + LEAD_DB, leak_db / 2)
        voices[name] = Voice((own.channel,), _spans(is_own))
    return Layout(tuple(item.channel for item in heard.values()), voices)


def _spans(flags: Flags) -> Spans:
    """With short gaps closed, and a little room for the soft edges of words."""
    flags = binary_dilation(flags | binary_closing(flags, iterations=SMOOTHING_WINDOWS), iterations=3)
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)) * WINDOW_S
    return [(float(start_s), float(end_s)) for start_s, end_s in edges.reshape(-1, 2)]
