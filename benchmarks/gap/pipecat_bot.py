"""The peer: Pipecat's standard cascade with its default turn-taking (Silero and Smart Turn), and no ICE servers.

It runs in its own environment. Arguments: Whisper's folder, the Piper voice's file, the chat server's address.
"""

import asyncio
import json
import sys
from pathlib import Path

import aioice.ice
from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import TTSSpeakFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.piper.tts import PiperTTSService
from pipecat.services.whisper.stt import WhisperSTTService
from pipecat.transports.base_transport import TransportParams
from pipecat.transports.smallwebrtc.connection import SmallWebRTCConnection
from pipecat.transports.smallwebrtc.transport import SmallWebRTCTransport
from pipecat.workers.runner import WorkerRunner
from websockets.asyncio.server import ServerConnection, serve


async def main(whisper: str, voice: Path, chat: str) -> None:
    stt = WhisperSTTService(device="cpu", compute_type="int8", settings=WhisperSTTService.Settings(model=whisper))
    tts = PiperTTSService(download_dir=voice.parent, settings=PiperTTSService.Settings(voice=voice.stem))
    llm = OpenAILLMService(api_key="none", base_url=chat, settings=OpenAILLMService.Settings(model="local"))
    user, assistant = LLMContextAggregatorPair(
        LLMContext(), user_params=LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
    )

    async def converse(socket: ServerConnection) -> None:
        connection = SmallWebRTCConnection(ice_servers=[])
        await connection.initialize(json.loads(await socket.recv())["sdp"], "offer")
        transport = SmallWebRTCTransport(
            connection, TransportParams(audio_in_enabled=True, audio_out_enabled=True, video_in_enabled=True)
        )
        worker = PipelineWorker(Pipeline([transport.input(), stt, user, llm, tts, transport.output(), assistant]))

        @transport.event_handler("on_client_connected")
        async def greet(*arguments: object) -> None:
            await worker.queue_frames([TTSSpeakFrame("Hello, how are you?")])

        @user.event_handler("on_user_turn_stopped")
        async def caption(aggregator: object, strategy: object, message: object) -> None:
            await socket.send(json.dumps({"type": "caption", "speaker": "you", "text": message.content, "final": True}))

        await socket.send(json.dumps({"type": "answer", "sdp": connection.get_answer()["sdp"]}))
        runner = WorkerRunner(handle_sigint=False)
        await runner.add_workers(worker)
        await runner.run()

    async with serve(converse, "127.0.0.1", 0) as server:
        print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    logger.remove()
    logger.add(sys.stderr, level="WARNING")
    aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: ["127.0.0.1"]
    asyncio.run(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3]))
