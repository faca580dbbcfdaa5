backend <- if (Sys.info()[["sysname"]] == "Darwin") "metal" else "vulkan"

# Without an adapter, NEARFOLD_REQUIRE_WGPU=1 makes a test fail.
need_adapter <- function() {
  found <- devices()
  device <- found[found$backend == backend, ][1L, ]
  if (!device$usable && Sys.getenv("NEARFOLD_REQUIRE_WGPU") == "1") stop(device$description)
  testthat::skip_if_not(device$usable, device$description)
  device$description
}

test_that("maps are made on the adapter that the report names", {
  adapter <- need_adapter()
  if (grepl("llvmpipe", adapter)) expect_match(adapter, "a software adapter$")
  for (fit in c(short_tsne, short_umap)) {
    map <- fit(points, backend = backend)
    expect_identical(c(map$report$backend, map$report$device), c(backend, adapter))
    expect_identical(purity(map$layout), 1)
    # The CPU rounds otherwise, so the same numbers would mean that it did the work.
    expect_false(identical(map$layout, fit(points)$layout))
  }
})

test_that("the limit on device memory reaches the engine", {
  need_adapter()
  before <- options(nearfold.device_memory_limit = 1000)
  on.exit(options(before))
  expect_error(short_umap(points, backend = backend), class = "nearfold_memory_error")
})
