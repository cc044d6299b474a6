"""People, places and organisations, by a BERT that was trained on CoNLL-2003."""

import re
from functools import cache
from pathlib import Path

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from dialogue.identifiers.kinds import Identifier, Kind, is_everyday_word
from dialogue.text.lexicon import FILLERS, STOP_WORDS, word_set
from dialogue.text.words import Span, normalise

KINDS: dict[str, Kind] = {"PER": "person", "LOC": "place", "ORG": "organisation"}
THRESHOLD = 0.3  # A miss costs more than a word replaced in vain, which the key can restore.
WINDOW_TOKENS, OVERLAP_TOKENS = 200, 30
_WORD = re.compile(r"[^\W_]+(?:['’](?![sS]\b)[^\W_]+)*")  # It leaves a possessive out.
_WITHIN_A_NAME = re.compile(r"[ -]|['’]s | & ")
_NO_ONES_NAME = FILLERS | word_set(
    "harken i i'm i've i'd i'll god mum mom mam mummy mommy mama dad daddy grandma grandpa"
)


class NameFinder:
    def __init__(self, folder: Path, device: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForTokenClassification.from_pretrained(folder).to(device).eval()
        labels = [self.model.config.id2label[index] for index in range(self.model.config.num_labels)]
        if not all(any(label.endswith(tag) for label in labels) for tag in KINDS):
            raise ValueError(f"the model in {folder} does not tag {', '.join(KINDS)}; check models.names")
        self._of_kind = torch.tensor([[label.endswith(tag) for tag in KINDS] for label in labels]).float()
        self._ranks: dict[str, int] = self._tokenizer.get_vocab()
        self._usual_case = cache(self._usually_written)

    def find(self, text: str) -> list[Identifier]:
        chances, found = self._chances(self.with_capitals(text)), list[Identifier]()
        for word in _WORD.finditer(text):
            chance = chances.get(word.start())
            if chance is None or chance.sum() < THRESHOLD or normalise(word[0]) in _NO_ONES_NAME:
                continue
            kind, start = list(KINDS.values())[int(chance.argmax())], word.start()
            if found and found[-1].kind == kind and _WITHIN_A_NAME.fullmatch(text, found[-1].span.end, start):
                start = found.pop().span.start
            found.append(Identifier(Span(start, word.end()), kind))
        return [item for item in found if item.span.end - item.span.start > 1]

    def with_capitals(self, text: str) -> str:
        """The model knows names mostly by their capitals, which typing and transcripts often lack. No word moves."""

        def written(word: re.Match[str]) -> str:
            usual = self._usual_case(word[0].lower()) if word[0].islower() or is_shouted else word[0]
            return usual if len(usual) == len(word[0]) else word[0]

        is_shouted = text.isupper()
        return _WORD.sub(written, text)

    def _usually_written(self, word: str) -> str:
        """The vocabulary is in order of frequency, so it tells which form of a word is the commoner."""
        if word.split("'")[0] == "i":
            return word.capitalize()
        if word in STOP_WORDS or "'" in word[2:] or "’" in word[2:]:
            return word
        if known := [form for form in (word, word.capitalize(), word.upper()) if form in self._ranks]:
            return min(known, key=self._ranks.__getitem__)
        return word if is_everyday_word(word) else word.capitalize()

    @torch.inference_mode()
    def _chances(self, text: str) -> dict[int, torch.Tensor]:
        """Of each kind, by where a token starts. Where windows overlap, the higher counts."""
        windows = self._tokenizer(
            text,
            truncation=True,
            max_length=WINDOW_TOKENS,
            stride=OVERLAP_TOKENS,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        chances: dict[int, torch.Tensor] = {}
        for ids, offsets in zip(windows["input_ids"], windows["offset_mapping"], strict=True):
            logits = self.model(torch.tensor([ids], device=self.model.device)).logits[0].float().cpu()
            for (start, end), chance in zip(offsets, logits.softmax(-1) @ self._of_kind, strict=True):
                if end > start and (start not in chances or chance.sum() > chances[start].sum()):
                    chances[start] = chance
        return chances
