# The command writes the shortest digits that give back each 32-bit float.
expect_same_floats <- function(ours, theirs) {
  floats <- function(values) writeBin(as.double(values), raw(), size = 4L)
  testthat::expect_identical(floats(ours), floats(theirs))
}

test_that("a seed gives the command line's numbers", {
  expect_same_floats(
    tsne(points, perplexity = 12.3, seed = 5)$layout,
    command("tsne", points, "--perplexity", 12.3, "--seed", 5)
  )
  expect_same_floats(
    umap(points, min_dist = 0.3, metric = "cosine", pca = 4, seed = 5)$layout,
    command("umap", points, "--min-dist", 0.3, "--metric", "cosine", "--pca", 4, "--seed", 5)
  )
  expect_same_floats(pca(points, dims = 3, seed = 5)$scores, command("pca", points, "--dims", 3, "--seed", 5))
  expect_same_floats(
    as.character(cluster(points, resolution = 3, seed = 5)$membership),
    command("cluster", points, "--resolution", 3, "--seed", 5)
  )
})

test_that("arcsinh gives the command line's numbers", {
  expect_same_floats(
    tsne(points, arcsinh = 150, seed = 5)$layout, command("tsne", points, "--arcsinh", 150, "--seed", 5)
  )
  expect_same_floats(
    umap(points, arcsinh = c(gene4 = 5, gene2 = 150), standardize = TRUE, seed = 5)$layout,
    command("umap", points, "--arcsinh", "gene2=150,gene4=5", "--standardize", "--seed", 5)
  )
  expect_same_floats(pca(points, arcsinh = 150, seed = 0)$scores, command("pca", points, "--arcsinh", 150))
})

test_that("models pass to and from the command line", {
  path <- tempfile(fileext = ".safetensors")
  for (method in c("tsne", "umap")) {
    command(method, points[1:100, ], "--save-model", path, "--standardize")
    expect_same_floats(predict(read_model(path), points), command(c("transform", path), points))
  }
  map <- short_umap(points[1:100, ])
  expect_same_floats(predict(map, points), command(c("transform", write_model(map, path)), points))
})

test_that("a model of compensated events says what new rows must be", {
  program <- Sys.getenv("NEARFOLD_COMMAND")
  need(nzchar(program), "NEARFOLD_COMMAND")
  files <- tempfile(fileext = c(".fcs", ".model", ".npy"))
  keywords <- paste0(
    "/$MODE/L/$DATATYPE/F/$BYTEORD/1,2,3,4/$TOT/150/$PAR/2/$SPILLOVER/2,A,B,1,0.5,0,1",
    "/$P1N/A/$P1B/32/$P1E/0,0/$P2N/B/$P2B/32/$P2E/0,0/"
  )
  measured <- points[, 1:2] %*% rbind(c(1, 0.5), c(0, 1))
  events <- writeBin(as.vector(t(measured)), raw(), size = 4L, endian = "little")
  start <- 58L + nchar(keywords)
  end <- start + length(events) - 1L
  header <- sprintf("FCS3.1    %8d%8d%8d%8d%8d%8d", 58L, start - 1L, start, end, 0L, 0L)
  writeBin(c(charToRaw(paste0(header, keywords)), events), files[1L])
  words <- c("umap", files[1L], "--compensate", "--save-model", files[2L], "-o", files[3L], "--quiet")
  expect_identical(system2(program, shQuote(words), stderr = FALSE), 0L)
  expect_warning(read_model(files[2L]), "must be compensated already", class = "nearfold_warning")
})

test_that("a model saved in Python predicts the same here", {
  python <- Sys.getenv("NEARFOLD_PYTHON")
  need(nzchar(python), "NEARFOLD_PYTHON")
  script <- paste(
    "import sys, numpy, nearfold",
    "method, rows, model, placed = sys.argv[1:]",
    "rows = numpy.loadtxt(rows)",
    "fitted = getattr(nearfold, method)(backend='cpu', random_state=1).fit(rows[:100])",
    "fitted.save(model)",
    "numpy.savetxt(placed, fitted.transform(rows))",
    sep = "; "
  )
  files <- tempfile(c("rows", "model", "placed"))
  utils::write.table(points, files[1L], row.names = FALSE, col.names = FALSE)
  for (method in c("TSNE", "UMAP")) {
    expect_identical(system2(python, shQuote(c("-c", script, method, files))), 0L)
    expect_same_floats(predict(read_model(files[2L]), points), as.matrix(utils::read.table(files[3L])))
  }
})
