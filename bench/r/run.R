# Times the R package against its peers. See docs/benchmarks.md.
#
#   Rscript bench/r/run.R tsne|umap|leiden|million [DATA.npy] [--threads=N] [--full]

words <- commandArgs(trailingOnly = TRUE)
flags <- words[startsWith(words, "--")]
words <- setdiff(words, flags)
threads <- as.integer(sub(".*=", "", c(grep("^--threads=", flags, value = TRUE), "2")[1L]))
options(nearfold.threads = threads, nearfold.backend = "cpu")

read_npy <- function(path) {
  file <- file(path, "rb")
  on.exit(close(file))
  readBin(file, "raw", 8L)
  header <- readChar(file, readBin(file, "integer", size = 2L, signed = FALSE, endian = "little"))
  if (!grepl("'<f4', 'fortran_order': False", header)) stop(path, " is not C-ordered float32")
  shape <- as.numeric(strsplit(sub(".*\\((.*)\\).*", "\\1", header), ",")[[1L]])
  matrix(readBin(file, "double", prod(shape), size = 4L, endian = "little"), shape[1L], byrow = TRUE)
}

timed <- function(work) {
  time <- system.time(value <- work)
  list(value = value, seconds = time[["elapsed"]], cpu = time[["user.self"]] + time[["sys.self"]])
}

show <- function(name, run, ...) {
  cat(sprintf("%-9s %7.2f s, %7.2f s of CPU", name, run$seconds, run$cpu), ..., "\n")
}

verdict <- function(holds, claim) {
  cat(if (holds) "holds:" else "FAILS:", claim, "\n")
  holds
}

cpu_seconds <- function(process) {
  clock <- as.numeric(unlist(strsplit(system2("ps", c("-o", "time=", "-p", process), stdout = TRUE), ":")))
  sum(rev(clock) * 60^(seq_along(clock) - 1L))
}

# A peer that outlasts its target by a fifth is stopped, unless --full is given.
race <- function(data, ours, name, peer, target) {
  score <- function(layout) {
    scores <- nearfold::evaluate(data, layout, neighbors = 15, sample = 500, seed = 0)
    sprintf("; %.3f of 15 neighbours kept", scores$neighborhoods$preservation)
  }
  # R would otherwise read the file when the data is first used, inside the clock.
  force(data)
  loadNamespace(name)
  own <- timed(ours(data, seed = 1)$layout)
  show("nearfold", own, score(own$value))
  limit <- if ("--full" %in% flags) 1e6 else 1.2 * target * own$seconds
  child <- parallel::mcparallel(timed(peer(data)))
  other <- parallel::mccollect(child, wait = FALSE, timeout = limit)[[1L]]
  if (inherits(other, "try-error")) stop(other)
  if (is.null(other)) {
    # One that died or hung must not pass for a slow one.
    cpu <- cpu_seconds(child$pid)
    tools::pskill(child$pid, tools::SIGKILL)
    if (!isTRUE(cpu >= limit / 4)) stop(name, " used only ", cpu, " s of CPU: hung, or a busy machine")
    return(verdict(TRUE, sprintf("%s takes over %.0f s, %g times as long", name, limit, 1.2 * target)))
  }
  show(name, other, score(other$value))
  ratio <- other$seconds / own$seconds
  verdict(ratio >= target, sprintf("%.1f times as fast as %s; the target is %g", ratio, name, target))
}

# Its defaults, which search only 50 principal components, with the quicker of its two ways to find them.
rtsne <- function(data) {
  Rtsne::Rtsne(data, check_duplicates = FALSE, partial_pca = TRUE, num_threads = threads)$Y
}

uwot <- function(data) uwot::umap(data, min_dist = 0.1, n_threads = threads, n_sgd_threads = threads)

# igraph scores both sides' clusters, and checks that ours are connected.
leiden <- function(data, weights) {
  graph <- nearfold::knn_graph(data, weights = weights, seed = 1)
  edges <- Matrix::summary(Matrix::triu(graph$weights))
  peer <- igraph::make_graph(rbind(edges$i, edges$j), n = nrow(data), directed = FALSE)
  median_run <- function(name, find) {
    runs <- lapply(1:5, function(seed) timed(find(seed)))
    score <- function(run) igraph::modularity(peer, run$value, weights = edges$x)
    middle <- function(measure) stats::median(vapply(runs, measure, 0))
    run <- list(seconds = middle(function(run) run$seconds), cpu = middle(function(run) run$cpu))
    show(name, run, sprintf("; modularity %.5f with %s weights", middle(score), weights))
    c(run, modularity = middle(score), list(memberships = lapply(runs, `[[`, "value")))
  }
  own <- median_run("nearfold", function(seed) as.integer(nearfold::cluster(graph, seed = seed)$membership))
  other <- median_run("igraph", function(seed) {
    set.seed(seed)
    igraph::cluster_leiden(peer, "modularity", weights = edges$x)$membership
  })
  connected <- function(member) {
    within <- igraph::delete_edges(peer, which(member[edges$i] != member[edges$j]))
    igraph::count_components(within) == max(member)
  }
  all(
    verdict(all(vapply(own$memberships, connected, NA)), "every cluster is connected"),
    verdict(own$modularity >= other$modularity - 0.002, "modularity is no more than 0.002 below igraph's"),
    verdict(own$seconds <= other$seconds, "it takes no more time than igraph")
  )
}

# Without a file, 20 Gaussian clusters in 10 dimensions.
million <- function(path) {
  set.seed(1)
  data <- if (is.na(path)) {
    matrix(stats::rnorm(1e7), 1e6) + matrix(stats::rnorm(200, sd = 3), 20)[sample(20, 1e6, TRUE), ]
  } else {
    read_npy(path)
  }
  lists <- timed(nearfold::knn(data, k = 14))
  show("search", lists)
  found <- timed(nearfold::cluster(lists$value))
  show("cluster", found, sprintf("; modularity %.5f", found$value$modularity))
  print(found$value$report$stages)
  verdict(found$seconds < 60, "weighing and clustering the graph take under a minute")
}

cat(R.version.string, "with", extSoftVersion()[["BLAS"]], "on", threads, "threads\n")
holds <- switch(words[1L],
  tsne = race(read_npy(words[2L]), nearfold::tsne, "Rtsne", rtsne, 10),
  umap = race(read_npy(words[2L]), nearfold::umap, "uwot", uwot, 5),
  leiden = all(vapply(c("jaccard", "fuzzy"), leiden, NA, data = read_npy(words[2L]))),
  million = million(words[2L]),
  stop("the task must be tsne, umap, leiden or million")
)
quit(status = as.integer(!holds))
