"""Decodes with the gpt2 notebook and with Transformers on PyTorch in turn, and compares tokens, speed and peak memory.

Run it from the project's root, on Linux. It fails if the tokens differ, if we decode more slowly, or if our peak memory
while decoding is over 1.5 times the weights.
"""

import argparse
import inspect
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

NOTEBOOK = "cargo run --quiet --release --example gpt2 --"
PROMPT = "The derivative of a function measures how"
MEMORY_LIMIT = 1.5


def decode_with_transformers(folder, prompt, count):
    """Prints what the notebook prints. It loops over the cached model, with none of the overhead of `generate`."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    ids = AutoTokenizer.from_pretrained(folder)(prompt).input_ids
    # Transformers has renamed this argument.
    cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
    generated, times, cache = [], [], None
    with torch.inference_mode():
        for _ in range(count):
            start = time.perf_counter()
            output = model(torch.tensor([generated[-1:] or ids]), logits_to_keep=1, **{cache_name: cache})
            cache = output.get(cache_name) or output.past_key_values
            generated.append(int(output.logits[0, -1].argmax()))
            times.append(time.perf_counter() - start)
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    weights = sum(p.nbytes for p in model.parameters())
    print(
        f"ids: {ids}\ngenerated: {generated}\nin all: {sum(times)} s\neach token: {1e3 * statistics.median(times)} ms"
    )
    print(f"peak memory: {peak / 1e6} MB, {peak / weights} times the weights")


def run(command):
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    patterns = {
        "ids": r"^ids: (\[.*\])",
        "generated": r"^generated: (\[.*\])",
        "seconds": r"^in all: (\S+) s",
        "ms": r"^each token: (\S+) ms",
        "mb": r"^peak memory: (\S+) MB",
        "ratio": r"^peak memory: .* MB, (\S+) times",
    }
    return {key: json.loads(re.findall(pattern, output, re.MULTILINE)[-1]) for key, pattern in patterns.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="the folder of a GPT-2")
    parser.add_argument("--prompt", default=PROMPT)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=3, help="each side's best round counts")
    parser.add_argument("--ours", default=NOTEBOOK, help="the command that runs the notebook")
    parser.add_argument("--peer", action="store_true", help="only decode with Transformers")
    args = parser.parse_args()
    if args.peer:
        return decode_with_transformers(args.model, args.prompt, args.tokens)

    request = [f"--model={args.model}", f"--prompt={args.prompt}", f"--tokens={args.tokens}"]
    commands = {"tracelift": args.ours.split(), "Transformers": [sys.executable, __file__, "--peer"]}
    rounds = [{side: run(command + request) for side, command in commands.items()} for _ in range(args.rounds)]

    print("| side | ms a token | s in all | peak MB | over the weights |\n" + "|---" * 5 + "|")
    best = {}
    for side in commands:
        ms, seconds = (min(sides[side][key] for sides in rounds) for key in ("ms", "seconds"))
        mb, ratio = (max(sides[side][key] for sides in rounds) for key in ("mb", "ratio"))
        best[side] = ms, ratio
        print(f"| {side} | {ms:.2f} | {seconds:.2f} | {mb:.0f} | {ratio:.2f} |")

    ours, theirs = rounds[0].values()
    faults = {
        "the prompts' ids differ": ours["ids"] != theirs["ids"],
        "the generated tokens differ": ours["generated"] != theirs["generated"],
        "we decode more slowly": best["tracelift"][0] > best["Transformers"][0],
        f"our peak memory is over {MEMORY_LIMIT} times the weights": best["tracelift"][1] > MEMORY_LIMIT,
    }
    sys.exit("; ".join(fault for fault, found in faults.items() if found) or None)


if __name__ == "__main__":
    main()
