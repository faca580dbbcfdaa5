# Saves each kind of result, with the nearfold that is installed, into rds/VERSION/. Run it in this folder,
# with each release's own package. A file that exists is never rewritten.
#
# NAME.rds is the result as saveRDS() writes it. NAME.record.rds has what it printed, new rows, and what
# became of them, which bindings/r/tests/testthat/test-frozen.R checks.

library(nearfold)
options(warn = 2L)

set.seed(1)
centres <- matrix(runif(18L, -1, 3), 3L)[rep_len(1:3, 65L), ]
rows <- pmax(round(64 * (centres + runif(length(centres), -1, 1))) / 64, 0)
dimnames(rows) <- list(paste0("cell", 1:65), paste0("CD", 1:6))
dense <- rows[1:60, ]
new <- rows[61:65, ]
sparse <- Matrix::Matrix(dense, sparse = TRUE)
distances <- as.matrix(dist(rows, "manhattan"))

# UMAP's draws go by a prepared row's bits, and those of a projection vary with the machine. So pca is
# frozen with t-SNE.
fits <- list(
  tsne = function(...) tsne(..., perplexity = 8, seed = 1),
  umap = function(...) umap(..., neighbors = 8, seed = 1)
)
# A fit of these would now leave the columns out, but a model that has them keeps them.
with_ids <- data.frame(id = 1:65, label = rep_len(1:3, 65L), rows)
cases <- list(
  tsne_pca_3d = list(fits$tsne(dense, dims = 3, pca = 4, standardize = TRUE), new),
  umap_supervised_with_nn = list(fits$umap(dense, labels = rep_len(1:3, 60L), keep_nn = TRUE), new),
  umap_frame_with_ids = list(fits$umap(with_ids[1:60, ]), with_ids[61:65, ]),
  umap_without_model = list(fits$umap(dense, keep_model = FALSE)),
  pca = list(pca(dense, dims = 3, standardize = TRUE, seed = 1), new),
  pca_sparse = list(pca(sparse, seed = 1), new),
  pca_frame_with_ids = list(pca(with_ids[1:60, ], seed = 1), with_ids[61:65, ]),
  knn = list(knn(dense, k = 10, seed = 1)),
  graph = list(knn_graph(dense, neighbors = 8, seed = 1)),
  clusters = list(cluster(dense, seed = 1)),
  evaluation = list(evaluate(dense, dense[, 1:2], rep_len(1:3, 60L), neighbors = 5, seed = 1)),
  comparison = list(compare(dense[, 1:2], dense[, 3:4], seed = 1))
)
for (method in names(fits)) {
  fit <- fits[[method]]
  cases[paste0(method, c("", "_model", "_sparse", "_frame", "_landmarks", "_distances"))] <- list(
    list(fit(unname(dense)), unname(new)),
    list(fit(dense)$model, new),
    list(fit(sparse, metric = "cosine"), new),
    list(fit(as.data.frame(dense), standardize = TRUE), as.data.frame(new[, 6:1])),
    list(fit(dense, landmarks = 40), new),
    list(fit(dist(dense, "manhattan"), init = "spectral"), distances[61:65, 1:60])
  )
}

folder <- file.path("rds", packageVersion("nearfold"))
dir.create(folder, showWarnings = FALSE, recursive = TRUE)
for (name in names(cases)) {
  path <- file.path(folder, paste0(name, ".rds"))
  if (file.exists(path)) next
  made <- cases[[name]][[1L]]
  record <- list(printed = capture.output(print(made)), rows = cases[[name]][2L][[1L]])
  if (!is.null(record$rows)) {
    record$places <- predict(made, record$rows)
    if (!inherits(made, "nearfold_pca")) record$novelty <- predict(made, record$rows, details = TRUE)$novelty
  }
  saveRDS(made, path)
  saveRDS(record, sub("rds$", "record.rds", path))
}
