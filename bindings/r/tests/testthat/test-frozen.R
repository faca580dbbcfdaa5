# The folder is a link to the one beside the frozen models, and the tarball holds a copy.
records <- list.files(test_path("frozen"), "\\.record\\.rds$", full.names = TRUE, recursive = TRUE)

# Processors round differently. This is far below the distance between two neighbours on these maps.
expect_same_places <- function(now, then) {
  testthat::expect_identical(attributes(now), attributes(then))
  testthat::expect_lte(max(abs(now - then)), 1e-3)
}

test_that("no saved result is missing", {
  expect_length(grep("/0.1.0/", records, fixed = TRUE), 24L)
})

for (path in records) {
  test_that(paste(basename(path), "of an earlier release opens whole, and places rows where it did"), {
    then <- readRDS(path)
    made <- readRDS(sub("record.rds", "rds", path, fixed = TRUE))
    expect_identical(utils::capture.output(print(made)), then$printed)
    if (!is.null(then$rows)) expect_same_places(expect_silent(predict(made, then$rows)), then$places)
    if (!is.null(then$novelty)) {
      saved_again <- read_model(write_model(made, tempfile()))
      expect_same_places(predict(saved_again, then$rows), then$places)
      expect_same_places(predict(made, then$rows, details = TRUE)$novelty, then$novelty)
    }
  })
}

test_that("an earlier release's neighbours, graphs and clusters are still inputs", {
  old <- function(name) readRDS(test_path("frozen", "0.1.0", paste0(name, ".rds")))
  for (map in list(umap(old("knn"), neighbors = 8, seed = 1), umap(old("graph"), seed = 1))) {
    expect_gt(evaluate(old("pca"), map, old("clusters"), neighbors = 5)$knn_accuracy, 0.9)
  }
})
