"""The Markdown table of figures against their targets."""

from programs import Figure

# A target of parity is met within this much noise.
PARITY_NOISE = 0.01


def heading(title: str) -> None:
    print(f"\n### {title}\n\n| work | Fleetmark | peer | ratio | target | met |\n"
          "|---|---|---|---|---|---|", flush=True)


def row(work: str, ours: str, peer: str, ratio: str, target: str, met: bool) -> None:
    print(f"| {work} | {ours} | {peer} | {ratio} | {target} | {'yes' if met else 'NO'} |",
          flush=True)


def rate(figure: Figure, seconds: float) -> float:
    """Operations a second where arithmetic is the limit, else bytes."""
    return (figure.flops if figure.flops > 4 * figure.bytes else figure.bytes) / seconds


def describe(figure: Figure, seconds: float) -> str:
    if figure.flops > 4 * figure.bytes:
        tera = figure.flops / seconds / 1e12
        return f"{tera:.{2 if tera < 10 else 1}f} TFLOP/s"
    return f"{figure.bytes / seconds / 1e9:.0f} GB/s"


def speed(work: str, ours: Figure, peer_name: str, peer: Figure | float, least: float) -> None:
    """A row for our rate over a peer's, given as its figure or its seconds for the same work."""
    peer_work, peer_seconds = (peer, peer.seconds) if isinstance(peer, Figure) else (ours, peer)
    ratio = rate(ours, ours.seconds) / rate(peer_work, peer_seconds)
    row(work, describe(ours, ours.seconds), f"{peer_name} {describe(peer_work, peer_seconds)}",
        f"{ratio:.3f}", f"≥ {least:.2f}", ratio >= least - (PARITY_NOISE if least == 1 else 0))
