"""Which other tools exist, and which tasks each can do with the same work. `peer_process` calls them."""

from dataclasses import dataclass
from importlib.util import find_spec


@dataclass(frozen=True)
class Peer:
    name: str
    module: str
    tasks: tuple[str, ...]
    backend: str = "cpu"
    # The tasks in which nothing is compiled and no device is opened. There a second call would take
    # minutes to measure the same thing, so the only call counts as warm.
    no_warmup: tuple[str, ...] = ()
    also_needs: tuple[str, ...] = ()

    def is_installed(self) -> bool:
        return all(find_spec(module.partition(".")[0]) for module in (self.module, *self.also_needs))


_TSNE = ("tsne", "tsne-layout")
_ANY_TSNE = (*_TSNE, "tsne-layout-15", "tsne-cuml")
_UMAP = ("umap", "umap-layout")
_KNN = ("knn-15", "knn-90")
_MANIFOLDS = (*_TSNE, "tsne-layout-15", *_UMAP)

PEERS = {
    peer.name: peer
    for peer in (
        Peer("openTSNE", "openTSNE", _ANY_TSNE, no_warmup=_ANY_TSNE),
        Peer("manifolds-rs", "manifolds_rs", _MANIFOLDS + _KNN, no_warmup=_MANIFOLDS + _KNN),
        Peer("tsne-h2pack", "tsne_h2pack", _TSNE, no_warmup=("tsne-layout",)),
        Peer("umap-learn", "umap", _UMAP),
        Peer("umap-learn-new", "umap", _UMAP),
        Peer("umap-learn-rinnd", "umap", ("umap",), also_needs=("rinnd",)),
        Peer("pynndescent", "pynndescent", _KNN),
        Peer("sklearn-covariance_eigh", "sklearn.decomposition", ("pca",)),
        Peer("sklearn-randomized", "sklearn.decomposition", ("pca",)),
        Peer("sklearn-arpack", "sklearn.decomposition", ("pca",)),
        Peer("sklearn-full", "sklearn.decomposition", ("pca",)),
        Peer("manifolds-rs-gpu", "manifolds_rs", _MANIFOLDS, backend="cuda"),
        Peer("cuML", "cuml", _ANY_TSNE + _UMAP, backend="cuda"),
        Peer("TorchDR", "torchdr", ("tsne", "umap"), backend="cuda"),
    )
}

# Beyond this width the covariance matrix alone takes gigabytes, and its eigenvectors an hour.
MAX_COVARIANCE_COLUMNS = 5000


def can_do(peer: Peer, task: str, columns: int) -> bool:
    too_wide = peer.name == "sklearn-covariance_eigh" and columns > MAX_COVARIANCE_COLUMNS
    return task in peer.tasks and not too_wide
