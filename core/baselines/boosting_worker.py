"""The process in which LightGBM runs. It answers `boosting.py` over its standard streams, and never imports torch."""

import os
import pickle
import signal
import sys
from typing import Any

# LightGBM imports these wherever they are installed, which takes longer than many a fit.
for needless in ("sklearn", "pandas", "pyarrow", "matplotlib"):
    sys.modules[needless] = None  # type: ignore[assignment]

try:
    import lightgbm
except Exception as error:  # on macOS without libomp it is an OSError
    pickle.dump(("absent", " ".join(str(error).split())[:300]), sys.stdout.buffer)
    sys.exit()


class Worker:
    booster: lightgbm.Booster

    def __init__(self, threads: int) -> None:
        self.threads, self.replies = threads, os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # whatever LightGBM prints must not get among the replies

    def reply(self, kind: str, content: Any) -> None:
        pickle.dump((kind, content), self.replies)
        self.replies.flush()

    def fit(self, settings: dict[str, Any], rounds: int, splits: list[list[Any]], categorical: list[int]) -> str:
        train, valid = (lightgbm.Dataset(x, y, weight=w, categorical_feature=categorical) for x, y, w in splits)
        settings = settings | {
            "num_threads": self.threads,
            "verbose": -1,
            "deterministic": True,
            "force_col_wise": True,
        }
        callbacks: list[Any] = [lambda state: self.reply("progress", state.iteration + 1)]
        self.booster = lightgbm.train(settings, train, rounds, [valid], callbacks=callbacks)
        return self.booster.model_to_string()

    def load(self, text: str) -> None:
        self.booster = lightgbm.Booster(model_str=text)

    def predict(self, values: Any, contributions: bool) -> Any:
        return self.booster.predict(values, raw_score=True, pred_contrib=contributions, num_threads=self.threads)

    def serve(self) -> None:
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            name, *arguments = pickle.load(sys.stdin.buffer)
            try:
                self.reply("result", getattr(self, name)(*arguments))
            except lightgbm.basic.LightGBMError as error:
                self.reply("error", str(error))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C too, and ends this process
    Worker(int(sys.argv[1])).serve()
