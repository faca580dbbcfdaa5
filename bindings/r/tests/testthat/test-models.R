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

# Places rows with the model's cache alone, which works only if an earlier call has parsed the bytes.
is_parsed <- function(model) {
  rows <- describe_table(points, "newdata")
  call <- function() engine("predict", bytes = raw(), cache = model_cache(model), newdata = rows)
  tryCatch(is.list(call()), nearfold_model_error = function(error) FALSE)
}

test_that("a model is parsed once, also after readRDS, and its copies share the result", {
  map <- short_umap(points[old, ])
  saveRDS(map, path <- tempfile())
  for (each in list(map, readRDS(path))) {
    copy <- each
    expect_false(is_parsed(copy$model))
    first <- predict(each, points)
    gc()
    copy$model$note <- "mine"
    expect_true(is_parsed(each$model) && is_parsed(copy$model))
    expect_identical(predict(copy, points), first)
  }
})

test_that("predict leaves no trace in what is saved, sent or compared", {
  map <- short_umap(points[old, ])
  before <- serialize(map, NULL)
  expected <- predict(map, points)
  expect_identical(serialize(map, NULL), before)
  expect_true(identical(map, unserialize(before)) && all.equal(map, unserialize(before)))
  expect_true(is_parsed(map$model))
  worker <- parallel::makePSOCKcluster(1L, master = "localhost")
  on.exit(parallel::stopCluster(worker))
  parallel::clusterCall(worker, loadNamespace, "nearfold")
  expect_identical(parallel::clusterCall(worker, predict, map, points, backend = "cpu")[[1L]], expected)
})

test_that("bytes that are replaced or edited are parsed again", {
  model <- short_umap(points[old, ])$model
  other <- short_umap(points[-old, ])$model
  expected <- predict(model, points)
  copy <- model
  copy$bytes <- other$bytes
  expect_identical(predict(copy, points), predict(other, points))
  copy$bytes[1:8] <- as.raw(255L)
  expect_error(predict(copy, points), class = "nearfold_model_error")
  copy$bytes <- "text"
  expect_error(predict(copy, points), class = "nearfold_model_error")
  expect_identical(predict(model, points), expected)
  model$bytes[1:8] <- as.raw(255L)
  expect_error(predict(model, points), class = "nearfold_model_error")
})

test_that("the parsed model is freed with the last copy, in a forked child too", {
  model <- short_umap(points)$model
  expected <- predict(model, points + 1)
  state <- new.env()
  reg.finalizer(model_cache(model), function(cache) state$freed <- TRUE)
  frame <- environment()
  use_and_drop <- function(child) {
    placed <- predict(frame$model, points + 1)
    gc()
    kept <- is.null(state$freed)
    rm("model", envir = frame)
    gc()
    list(placed, kept, state$freed)
  }
  outcome <- list(expected, TRUE, TRUE)
  expect_identical(parallel::mclapply(1:2, use_and_drop, mc.cores = 2L), list(outcome, outcome))
  expect_identical(use_and_drop(), outcome)
})
