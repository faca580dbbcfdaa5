endless <- function(...) tsne(points, iterations = 1e9, ...)

test_that("an interrupt stops a call, and R goes on", {
  interrupt_in_layout <- function(message) {
    if (grepl("layout", conditionMessage(message))) system(paste("sleep 0.3 && kill -INT", Sys.getpid(), "&"))
    invokeRestart("muffleMessage")
  }
  outcome <- tryCatch(
    withCallingHandlers(endless(verbose = TRUE), message = interrupt_in_layout),
    interrupt = function(condition) "interrupted"
  )
  expect_identical(outcome, "interrupted")
  expect_identical(dim(short_umap(points)$layout), c(150L, 2L))
})

test_that("a time limit stops a call", {
  on.exit(setTimeLimit())
  expect_error({
    setTimeLimit(elapsed = 0.3, transient = TRUE)
    endless()
  }, "time limit")
})

test_that("forked children work after a fit", {
  map <- short_umap(points)
  work <- function(child) {
    list(short_umap(points)$layout, predict(map, points + 1), cluster(points, seed = 1)$membership)
  }
  expected <- work()
  expect_identical(parallel::mclapply(1:2, work, mc.cores = 2L), list(expected, expected))
})

test_that("a panic becomes a condition", {
  expect_error(engine("unknown"), "has a bug", class = "nearfold_internal_error")
})

test_that("a back end runs or the call fails", {
  found <- devices()
  for (backend in unique(found$backend)) {
    if (any(found$usable[found$backend == backend])) {
      expect_identical(knn(points, backend = backend)$report$backend, backend)
    } else {
      expect_error(knn(points, backend = backend), class = "nearfold_backend_error")
    }
  }
})

test_that("a call beyond the memory limit is refused", {
  before <- options(nearfold.memory_limit = 1000)
  on.exit(options(before))
  expect_error(umap(points), class = "nearfold_memory_error")
})

test_that("the options for shards and the GPU reach the engine", {
  for (name in c("shard_rows", "gpu")) {
    before <- options(stats::setNames(list(-1), paste0("nearfold.", name)))
    expect_error(knn(points), name, class = "nearfold_option_error")
    options(before)
  }
})

test_that("two threads are the default where CRAN limits the cores", {
  threads <- function(limit) {
    code <- "invisible(loadNamespace('nearfold')); cat(getOption('nearfold.threads', 'all'))"
    rscript <- file.path(R.home("bin"), "Rscript")
    system2(rscript, c("-e", shQuote(code)), stdout = TRUE, env = paste0("_R_CHECK_LIMIT_CORES_=", limit))
  }
  expect_identical(c(threads("TRUE"), threads("false")), c("2", "all"))
})
