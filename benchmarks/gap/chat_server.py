"""Harken's base language model, on Harken's quantised runtime, behind the OpenAI protocol that Pipecat speaks.

To be quick it reads only the last utterance, keeps the system prompt's cache, and stops after a few words.
"""

import json
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer

from agent.models.language_models import load_language_model
from agent.models.loader import Models
from agent.settings.schema import load_settings
from dialogue.decoding.interface import Writer

SYSTEM = "You are a kind interviewer. Reply to what the person says with one short, empathetic spoken sentence."
MAX_TOKENS = 24


class Chat:
    def __init__(self, model: Writer) -> None:
        self._model = model

    def reply(self, said: str) -> Iterator[str]:
        reader = self._model.reader([self._prompt(said)])
        for _ in range(MAX_TOKENS):
            tokens = [int(reader.logits[0].argmax())]
            if tokens == [self._model.tokenizer.eos_token_id]:
                return
            yield (piece := self._model.tokenizer.decode(tokens))
            if piece.endswith((".", "!", "?")):
                return
            reader.read([0], tokens)

    def _prompt(self, said: str) -> list[int]:
        chat = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": said}]
        return list(self._model.tokenizer.apply_chat_template(chat, add_generation_prompt=True).input_ids)


def main() -> None:
    models = Models(load_settings(None, {"device": "cpu"}))
    model = load_language_model(models.pairing("speaker")._replace(adapters=()), models.store, models.hardware)
    chat = Chat(model)
    list(chat.reply("Hello."))

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            try:
                for piece in chat.reply(messages[-1]["content"]):
                    chunk = {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": {"content": piece}}]}
                    self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
                self.wfile.write(b"data: [DONE]\n\n")
            except ConnectionError:  # The person spoke again.
                pass

        def log_message(self, *arguments: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
