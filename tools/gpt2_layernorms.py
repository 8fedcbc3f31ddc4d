"""Records what goes into and comes out of GPT-2's LayerNorms for one sentence: the data of lesson 10.

    python tools/gpt2_layernorms.py ascendsim/course/gpt2/layernorms.npz

It needs torch and transformers, which the course does not, and downloads the model (about 550 MB) from Hugging Face.
Another processor or version of torch may change the last bits, so rebuild lesson 10 after replacing the file.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

MODEL = "openai-community/gpt2"
SENTENCE = "The kernel compiled without a warning, ran on every core, and still gave the wrong numbers."
# All thirteen would take 1.5 MB, and those left out are much like their neighbours.
LAYERS = (0, 1, 2, 3, 6, 9, 10, 11, 12)


def record() -> dict[str, Any]:
    import torch  # type: ignore[import-not-found]
    from transformers import AutoModel, AutoTokenizer  # type: ignore[import-not-found]

    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL).float().eval()
    norms = [block.ln_1 for block in model.h] + [model.ln_f]
    calls: list[tuple[Any, ...]] = []
    for layer in LAYERS:
        norms[layer].register_forward_hook(lambda norm, x, y: calls.append((x[0][0], norm.weight, norm.bias, y[0])))
    ids = tokenizer(SENTENCE, return_tensors="pt").input_ids
    with torch.no_grad():
        model(ids)
    x, gamma, beta, y = (torch.stack(tensors).detach().numpy() for tensors in zip(*calls, strict=True))
    tokens = [tokenizer.decode(token) for token in ids[0]]
    about = {"version": 1, "layers": LAYERS, "tokens": tokens, "epsilon": model.config.layer_norm_epsilon}
    return about | {"x": x, "gamma": gamma, "beta": beta, "y": y}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", type=Path, help="the .npz file to write")
    np.savez_compressed(parser.parse_args().target, **record())


if __name__ == "__main__":
    main()
