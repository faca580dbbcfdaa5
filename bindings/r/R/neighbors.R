# Neighbour lists: our own, and those of other packages.

knn <- function(x, k = NULL, query = NULL, metric = NULL, standardize = FALSE, pca = NULL, search = NULL,
                recall = NULL, seed = NULL, backend = NULL, threads = NULL, verbose = FALSE, arcsinh = NULL,
                counts = FALSE, batch = NULL, target_sum = NULL, genes = NULL, clip = NULL,
                diversity = NULL) {
  options <- arguments_except("x", "query")
  x <- describe_data(x, "x", arcsinh)
  if (!is.null(query)) query <- describe_new_rows(query, "query", column_names(x))
  found <- engine("knn", options, x = x, query = query)
  new_knn(found$lists, row_names(query %||% x), found$report)
}

new_knn <- function(lists, rows, report) {
  idx <- lists$idx + 1
  storage.mode(idx) <- "integer"
  dist <- lists$dist
  rownames(idx) <- rownames(dist) <- rows
  structure(list(idx = idx, dist = dist, report = report), class = "nearfold_knn")
}

# What each package calls its indices and its distances.
neighbor_fields <- list(
  c("idx", "dist"), # nearfold, uwot, rnndescent
  c("index", "distance"), # Rtsne, BiocNeighbors
  c("nn.idx", "nn.dist"), # Seurat
  c("nn.idx", "nn.dists"), # RANN
  c("nn.index", "nn.dist"), # FNN
  c("indices", "distances") # fastEmbedR
)

# The indices and the distances, or NULL if `x` is not a neighbour list.
neighbor_matrices <- function(x) {
  if (inherits(x, "Neighbor")) {
    return(list(`rownames<-`(x@nn.idx, if (length(x@cell.names)) x@cell.names), x@nn.dist))
  }
  if (!is.list(x) || is.data.frame(x)) {
    return(NULL)
  }
  fields <- Find(function(fields) all(fields %in% names(x)), neighbor_fields)
  # uwot returns its lists under the name of their metric.
  if (is.null(fields)) (if (length(x) == 1L) neighbor_matrices(x[[1L]])) else unclass(x)[fields]
}

# With the described table `data`, the lists are put in the order of its rows.
describe_neighbors <- function(x, name, data = NULL) {
  parts <- neighbor_matrices(x)
  idx <- parts[[1L]]
  dist <- parts[[2L]]
  if (!all(is.matrix(idx), is.numeric(idx), is.numeric(dist), identical(dim(idx), dim(dist)))) {
    fail("data", name, " must be a list of two numeric matrices of one shape, such as idx and dist")
  }
  report <- if (inherits(x, "nearfold_knn")) x$report
  if (identical(report$method, "knn_query")) {
    fail("data", name, " lists the neighbours of a query, but those of the rows among themselves are needed")
  }
  # Packages pad a short row with NA, or with 0 at a missing or huge distance.
  absent <- is.na(idx) | (idx == 0 & (is.na(dist) | dist > 1e38))
  wrong <- idx[!absent & !(idx %in% seq_len(nrow(idx)))]
  if (length(wrong)) fail("data", name, " lists row ", wrong[1L], ", but rows count from 1 to ", nrow(idx))
  if (any(!absent & (is.na(dist) | abs(dist) > 3.4e38))) {
    fail("data", name, " has a distance that is missing, infinite or beyond 3.4e38")
  }
  idx[absent] <- 0L
  rows <- if (!is.null(data)) matching_rows(data, describe(idx, name))
  if (!is.null(rows)) {
    idx[] <- match(idx, rows, nomatch = 0L)
    idx <- idx[rows, , drop = FALSE]
    dist <- dist[rows, , drop = FALSE]
  }
  lists <- list(name = name, rows = nrow(idx), indices = as.integer(t(idx)) - 1L, distances = t(dist))
  structure(lists, row_names = rownames(idx), metric = report$options$metric)
}
