old <- seq(1L, 150L, by = 2L)

test_that("new rows land with their class, whatever comes with them", {
  for (map in list(tsne(points[old, ], perplexity = 10, seed = 1), umap(points[old, ], seed = 1))) {
    placed <- predict(map, points[-old, ])
    expect_identical(classes[old][knn(map, k = 1, query = placed)$idx], classes[-old])
    expect_identical(predict(map, points["cell2", , drop = FALSE]), placed["cell2", , drop = FALSE])
  }
  novelty <- predict(map, rbind(near = points[2L, ], far = points[2L, ] + 5000), details = TRUE)$novelty
  expect_gt(novelty[["far"]], 10 * novelty[["near"]])
})

test_that("models survive saveRDS and the model file", {
  map <- short_umap(points[old, ])
  expected <- predict(map, points)
  path <- tempfile()
  saveRDS(map, path)
  expect_identical(predict(readRDS(path), points), expected)
  write_model(map, path)
  expect_identical(read_model(path), map$model)
  expect_identical(predict(read_model(path), points), expected)
})

test_that("columns are matched by name", {
  map <- short_umap(points)
  expect_identical(predict(map, data.frame(kind = classes, points[, 6:1])), predict(map, points))
  expect_error(predict(map, points[, -2L]), "lacks the fitted columns gene2")
  expect_error(predict(map, unname(points[, -2L])), "5 columns", class = "nearfold_data_error")
  expect_error(predict(map, points, novelty = TRUE), "no such argument: novelty")
})

test_that("a missing or damaged model is an error", {
  refused <- function(call) expect_error(call, class = "nearfold_model_error")
  refused(predict(short_umap(points, keep_model = FALSE), points))
  refused(read_model(tempfile()))
  model <- short_umap(points)$model
  refused(write_model(model, file.path(tempfile(), "absent", "model")))
  model$bytes <- head(model$bytes, -1L)
  refused(predict(model, points))
})

test_that("a model file is no more open than the one it came from, or one it replaces", {
  mask <- Sys.umask("022")
  on.exit(Sys.umask(mask))
  map <- short_umap(points)
  path <- write_model(map, tempfile())
  expect_identical(format(file.mode(path)), "644")
  Sys.chmod(path, "600")
  expect_identical(format(file.mode(write_model(read_model(path), tempfile()))), "600")
  expect_identical(format(file.mode(write_model(map, path))), "600")
  expect_identical(format(Sys.umask()), "22")
})
