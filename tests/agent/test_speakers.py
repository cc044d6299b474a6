"""Any model as the speaker, and the quantised runtime beside PyTorch."""

import shutil
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, LlamaConfig

from agent.lab.data.labelled import written_answers
from agent.lab.replies import training
from agent.lab.training.language_model import perplexity
from agent.models.language_models import load_language_model, load_speaker, prepare_quantised
from agent.models.store import ModelStore
from agent.models.weights import Pairing, pair, read_config
from agent.settings.paths import SHIPPED_SPEAKERS
from agent.settings.schema import load_settings
from dialogue.decoding import quantised_export
from dialogue.decoding.causal import CausalModel
from dialogue.decoding.interface import Continuation
from dialogue.decoding.quantised import QuantisedModel
from dialogue.replies.context import Context
from dialogue.replies.prompts import chat_prompt
from dialogue.replies.speaker import Steering
from dialogue.replies.vocabulary import allowed_words
from dialogue.text.words import words

CONTEXT = Context("", "", "my car was stolen on Friday", "", "negative")
RIVALS = [replace(CONTEXT, focus=text) for text in ("my cake was extraordinarily tasty on Friday", "my car was washed")]
SMALL = load_settings().models.gee
SHAPES = {
    "llama": LlamaConfig(
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        tie_word_embeddings=True,
        initializer_range=0.1,
    ),
    "gpt2": GPT2Config(n_embd=32, n_layer=2, n_head=2, initializer_range=0.1),
}


@pytest.fixture(scope="module")
def tiny(models, tmp_path_factory):
    """Untrained models, for tests of the arithmetic alone."""
    tokenizer, folders = AutoTokenizer.from_pretrained(models.pairing("gee").base), {}
    for name, config in SHAPES.items():
        config.vocab_size, folders[name] = len(tokenizer), tmp_path_factory.mktemp(name)
        torch.manual_seed(0)
        AutoModelForCausalLM.from_config(config).save_pretrained(folders[name])
        tokenizer.save_pretrained(folders[name])
    return folders


@torch.inference_mode()
def after_two_tokens(model, contexts):
    reader = model.reader([chat_prompt(model, context) for context in contexts])
    for token in model.encode(" Having your"):
        reader.read(range(len(contexts)), [token] * len(contexts))
    return reader.logits[:, 300:400].log_softmax(1)


@pytest.mark.parametrize(
    ("overrides", "width", "adapters"),
    [
        ({}, 2048, SHIPPED_SPEAKERS[:1]),
        ({"weights.speaker": SHIPPED_SPEAKERS[1]}, 960, SHIPPED_SPEAKERS[1:2]),
        ({"models.speaker": SMALL}, 576, (SHIPPED_SPEAKERS[2],)),
        ({"weights.speaker": SHIPPED_SPEAKERS[2]}, 576, (SHIPPED_SPEAKERS[2],)),
        ({"weights.speaker": "none"}, 2048, ()),
        ({"models.speaker": "facebook/bart-base"}, None, ()),
    ],
)
def test_an_adapter_is_paired_with_a_base_that_it_fits(models, overrides, width, adapters):
    pairing = pair(load_settings(None, overrides), models.store, "speaker")
    assert (read_config(pairing.base).get("hidden_size"), pairing.adapters) == (width, adapters)


@torch.inference_mode()
def test_eight_bits_agree_with_pytorch(models, tiny, tmp_path):
    exact = CausalModel(tiny["llama"], [], "cpu")
    fast = load_language_model(Pairing(tiny["llama"], ()), ModelStore(tmp_path), replace(models.hardware, device="cpu"))
    assert isinstance(fast, QuantisedModel)
    assert_close(*(after_two_tokens(model, [CONTEXT, *RIVALS]) for model in (fast, exact)), atol=0.1, rtol=0)
    rows = [Continuation([5, 6], [7, 8, 9]), Continuation([10], [11, 12])]
    assert_close(*(model.logits(model.target_states(rows)) for model in (fast, exact)), atol=0.15, rtol=0)


@torch.inference_mode()
def test_four_bits_stay_close_to_pytorch(models, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(quantised_export, "LARGEST_8_BIT_WIDTH", 0)
    fast = load_language_model(Pairing(tiny["llama"], ()), ModelStore(tmp_path), replace(models.hardware, device="cpu"))
    exact, coarse = (model.reader([[5, 6, 7]]) for model in (CausalModel(tiny["llama"], [], "cpu"), fast))
    assert 0.95 < torch.cosine_similarity(exact.logits, coarse.logits) < 0.9999
    assert torch.cosine_similarity(exact.states, coarse.states) > 0.95


@torch.inference_mode()
@pytest.mark.parametrize("reduced", [False, True])
def test_rows_that_branch_or_were_read_ahead_equal_rows_read_alone(models, tiny, tmp_path, reduced):
    hardware = replace(models.hardware, device="cpu", reduced=reduced)
    model = load_language_model(Pairing(tiny["llama"], ()), ModelStore(tmp_path), hardware)
    alone = torch.cat([model.reader([row]).logits for row in ([5, 6, 7, 8, 20], [5, 6, 9, 21], [5, 6, 7, 8, 22])])
    for ahead in ([4], [5, 6, 30, 31], [5, 6, 7, 8]):
        model.read_ahead(ahead)
        reader = model.reader([[5, 6, 7, 8], [5, 6, 9]])
        reader.read([0, 1, 0], [20, 21, 22])
        assert_close(reader.logits, alone, atol=0.05, rtol=0)


def test_a_conversion_with_any_file_cut_short_says_how_to_mend_it(models, tiny, tmp_path):
    arguments = Pairing(tiny["llama"], ()), ModelStore(tmp_path), replace(models.hardware, device="cpu")
    for file in prepare_quantised(*arguments).iterdir():
        whole = file.read_bytes()
        file.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(ValueError, match="delete that folder and run `harken fetch`"):
            load_language_model(*arguments)
        file.write_bytes(whole)


@pytest.mark.parametrize("name", ["gpt2", "facebook/bart-base"])
def test_another_family_runs_behind_the_same_rsa_and_vocabulary(models, tiny, name):
    exact = replace(models.hardware, reduced=False)
    speaker = load_speaker(Pairing(tiny.get(name) or models.store.hub_model(name), ()), models.store, exact)
    alone = torch.cat([after_two_tokens(speaker.model, [context]) for context in (CONTEXT, *RIVALS)])
    assert_close(after_two_tokens(speaker.model, [CONTEXT, *RIVALS]), alone, atol=0.01, rtol=0)
    draft, other = speaker.write(CONTEXT, RIVALS, Steering(2, 0.9), 2)
    assert words(draft.text) != words(other.text)
    assert set(words(draft.text)[:-1]) <= allowed_words(CONTEXT)


def test_the_emotion_baseline_goes_on_from_the_speakers_adapter(tiny, tmp_path):
    first, second = tmp_path / "first.safetensors", tmp_path / "second.safetensors"
    examples = [answer for answer in written_answers() if answer.reflections][:120]
    training.train_speaker(CausalModel(tiny["llama"], [], "cpu"), examples, first, training.SCHEDULE)
    tuned = CausalModel(tiny["llama"], [first], "cpu")
    training.train_emotion_speaker(tuned, chat_prompt, examples[:60], lambda context: "sad", second)
    stages = [CausalModel(tiny["llama"], [first, second][:count], "cpu") for count in range(3)]
    reply = [[Continuation(chat_prompt(tuned, CONTEXT), tuned.encode(" " + examples[0].reflections[0]))]]
    base, tuned, told = (perplexity(model, reply) for model in stages)
    assert base > tuned > told


def test_a_folder_that_holds_no_model_is_named(models, tiny, tmp_path):
    shutil.copy(tiny["gpt2"] / "model.safetensors", tmp_path)
    with pytest.raises(ValueError, match=r"config\.json"):
        pair(load_settings(None, {"models.speaker": tmp_path}), models.store, "speaker")
