"""torch.compile: a function runs as it was written, so that its kernels' launches are seen."""

from __future__ import annotations

import torch

from pycumem.adapters.session import Session


def install(session: Session) -> None:
    stance = torch._dynamo.set_stance("force_eager")  # which is set at once
    session.patches.on_undo(lambda: stance.__exit__(None, None, None))
