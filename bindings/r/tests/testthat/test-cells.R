# Raw counts, batches and label transfer.

types <- rep(c("B", "NK", "T"), 80L)
plates <- rep(c("late", "early"), each = 120L)
set.seed(1)
rates <- matrix(rgamma(3L * 120L, 1, scale = 3), 3L)[rep(1:3, 80L), ]
rates[121:240, ] <- sweep(rates[121:240, ], 2L, rlnorm(120L, 0, 0.4), "*")

# Three types of cell on two plates, at uneven depths.
simulate <- function() {
  counts <- rpois(length(rates), rates * runif(240L, 1, 4))
  matrix(counts, 240L, dimnames = list(paste0("cell", 1:240), paste0("G", 1:120)))
}
cells <- simulate()
new <- simulate()

on_counts <- function(call, ..., x = cells) call(x, ..., counts = TRUE, genes = 60, pca = 8, seed = 7)
atlas <- on_counts(umap, batch = list(plate = plates), epochs = 30)
reduced <- on_counts(reduce_cells, batch = plates)

test_that("counts give the components of the usual recipe", {
  marks <- stats::setNames(1:120 %% 2L == 0L, colnames(cells))
  found <- reduce_cells(cells, TRUE, genes = rev(marks), pca = 2, target_sum = 500, clip = 2)
  scaled <- pmax(pmin(scale(log1p(500 * cells / rowSums(cells))[, marks]), 2), -2)
  expected <- stats::prcomp(scaled, rank. = 2L)
  expect_identical(found$variable_genes, marks)
  expect_equal(abs(found$loadings[marks, ]), abs(expected$rotation), tolerance = 1e-3, ignore_attr = TRUE)
  expect_equal(abs(as.matrix(found)), abs(expected$x), tolerance = 1e-3, ignore_attr = TRUE)
  expect_output(print(found), "Variable genes +60")
})

test_that("correction mixes the batches and keeps the types", {
  share_alike <- function(scores, labels) mean(labels[knn(scores, 1)$idx] == labels)
  expect_gt(share_alike(on_counts(reduce_cells), plates), 0.95)
  expect_lt(share_alike(reduced, plates), 0.75)
  expect_identical(share_alike(reduced, types), 1)
})

test_that("the command gives the same map, model and labels", {
  files <- tempfile(c("theirs", "ours"))
  flags <- c("--counts", "--genes", "60", "--pca", "8", "--batch", "plate", "--labels", "kind", "--seed", "7")
  table <- data.frame(cells, plate = plates, kind = types)
  made <- command("umap", table, flags, "--epochs", "30", "--save-model", files[1L])
  # Text has only the digits that tell 32-bit floats apart.
  expect_places <- function(ours, theirs) {
    expect_equal(as.double(ours), as.double(theirs[, c("umap1", "umap2")]), tolerance = 1e-6)
  }
  expect_places(atlas$layout, made)

  labelled <- add_labels(atlas, list(kind = types))
  placed <- command(c("transform", write_model(labelled, files[2L])), data.frame(new, plate = plates))
  for (model in list(read_model(files[1L]), unserialize(serialize(labelled, NULL)))) {
    found <- predict(model, new, details = TRUE, batch = plates)
    expect_places(found$layout, placed)
    expect_identical(found$labels$predicted_kind, unname(placed[, "predicted_kind"]))
  }
  expect_output(print(labelled$model), "raw counts.*Batches +plate.*Labels +kind")
})

test_that("every call works on the same scores", {
  expect_same <- function(call, part, ...) {
    expect_identical(on_counts(call, ..., batch = plates)[part], call(reduced, ..., seed = 7)[part])
  }
  expect_same(tsne, "layout", early_iterations = 5, iterations = 5)
  expect_same(knn, "dist")
  expect_same(cluster, "membership")
  expect_same(knn_graph, "weights")
  expect_same(select_landmarks, TRUE, 20)
  expect_same(evaluate, "neighborhoods", atlas)
  expect_identical(c(atlas$report$columns, atlas$report$counts$variable_genes), c(120, 60))
})

test_that("any form of the counts and the batches gives the same scores", {
  scores <- function(batch, ...) on_counts(reduce_cells, batch = batch, ...)$scores
  named <- stats::setNames(plates, rownames(cells))
  for (batch in list(factor(plates, c("none", "early", "late")), plates == "late", rev(named))) {
    expect_identical(scores(batch), reduced$scores)
  }
  expect_identical(scores(plates, x = Matrix::Matrix(cells, sparse = TRUE)), reduced$scores)
  both <- data.frame(plates, lane = 1:2, row.names = rownames(cells))
  expected <- scores(as.list(both))
  expect_false(identical(expected, reduced$scores))
  for (batch in list(both[240:1, ], unname(as.matrix(both)))) expect_identical(scores(batch), expected)
})

test_that("batches of other data are corrected after its steps", {
  rows <- cbind(time = 1e9 + cells[, 1L], cells[, 2:20])
  steps <- list(rows, arcsinh = c(0, rep(5, 19L)), standardize = TRUE, batch = plates, seed = 1)
  found <- do.call(reduce_cells, steps)
  expect_identical(dimnames(found$scores), dimnames(rows))
  map <- do.call(umap, c(steps, epochs = 30))
  expect_identical(map$layout, short_umap(found)$layout)
  expect_identical(predict_labels(add_labels(map, types), rows, plates)$predicted_label, types)
})

test_that("new genes are matched by name", {
  expected <- predict(atlas, unname(new))
  shuffled <- cbind(other = 9, new[, 120:1])
  for (rows in list(shuffled, Matrix::Matrix(shuffled, sparse = TRUE), data.frame(shuffled, note = "text"))) {
    expect_equal(predict(atlas, rows), expected, tolerance = 0, ignore_attr = TRUE)
  }
  expect_warning(placed <- predict(atlas, new[, -c(4L, 50L)]), "2 of the model's 120 genes are missing")
  new[, c(4L, 50L)] <- 0L
  expect_identical(placed, predict(atlas, new))
  expect_error(predict(atlas, new[, 1:20]), "of the model's 60 variable genes")
  expect_error(predict(atlas, t(new)), "put cells in rows")
})

test_that("labels are matched to the fitted rows, and predicted", {
  for (landmarks in list(NULL, 120)) {
    map <- on_counts(umap, epochs = 30, landmarks = landmarks)
    expect_error(predict_labels(map, new), "add_labels", class = "nearfold_model_error")
    given <- data.frame(kind = factor(types), some = c(NA, 1, 2), row.names = rownames(cells))
    found <- predict_labels(add_labels(map, given[240:1, ]), new)
    expect_identical(found$predicted_kind, types)
    first <- data.frame(c(NA, "1", "2"), c(0, 1, 1), row.names = rownames(new)[1:3])
    expect_identical(found[1:3, 3:4], stats::setNames(first, paste0("predicted_some", c("", "_confidence"))))
  }
  expect_identical(add_labels(atlas, cluster(reduced))$model$labels, "cluster")
  expect_error(add_labels(map, types[1:9]), "has 9 values, but there are 240 rows")
  expect_error(add_labels(map, 1:240 / 7), "holds measurements")
})

test_that("what cannot apply is refused", {
  refused <- function(call, message) expect_error(call, message, class = "nearfold_error")
  refused(umap(cells / 7, counts = TRUE), "fractional value")
  refused(umap(dist(cells), counts = TRUE), "counts is set, but the input x is not data")
  refused(cluster(knn(reduced), batch = plates), "batch is set, but the input x is not data")
  refused(knn(cells, query = new, counts = TRUE), "query cannot be reduced")
  refused(umap(cells, target_sum = 100), "not taken as counts")
  refused(umap(cells, genes = rep(TRUE, 120L), batch = plates), "not taken as counts")
  refused(umap(cells, diversity = 1), "no batches to correct")
  refused(umap(cells, counts = TRUE, genes = TRUE), "x has 120 columns")
  refused(umap(cells, counts = TRUE, genes = logical(120L)), "marks no gene")
  refused(umap(cells, batch = "plate"), "batch has 1 values, but there are 240 rows")
  refused(umap(cells, batch = replace(plates, 1:2, NA)), "2 of the 240 rows have no batch")
  refused(umap(cells, batch = replace(plates, 1L, "odd")), "only one row")
  refused(predict(short_umap(points), points, batch = classes), "without batch correction")
  refused(reduce_cells(cells), "use pca")
})

test_that("an object's batches are columns of its metadata", {
  need_package("SingleCellExperiment")
  need_package("SeuratObject")
  scores <- on_counts(reduce_cells)$scores
  experiment <- SingleCellExperiment::SingleCellExperiment(list(counts = t(cells)),
    reducedDims = list(PCA = scores), colData = data.frame(plate = plates)
  )
  made <- run_umap(experiment, batch = "plate", epochs = 30, seed = 1)
  expect_identical(SingleCellExperiment::reducedDim(made, "UMAP"), short_umap(scores, batch = plates)$layout)
  expect_error(run_tsne(experiment, batch = "donor"), "which has plate")
  expect_error(run_umap(experiment, "counts", counts = TRUE), "counts does not apply")
  seurat <- suppressWarnings(run_umap(SeuratObject::pbmc_small, batch = "groups"), "nearfold_warning")
  expect_identical(SeuratObject::Misc(seurat[["umap"]], "nearfold")$report$batches$columns, "groups")
})
