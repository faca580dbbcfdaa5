test_that("a Seurat object gets reductions that Seurat plots", {
  need_package("Seurat")
  cells <- SeuratObject::pbmc_small
  scores <- SeuratObject::Embeddings(cells, "pca")[, 1:10]
  cells <- run_umap(cells, components = 1:10, seed = 1)
  cells <- run_tsne(cells, components = 10, perplexity = 10, seed = 1)
  expected <- list(umap = umap(scores, seed = 1), tsne = tsne(scores, perplexity = 10, seed = 1))
  for (name in names(expected)) {
    drawn <- Seurat::DimPlot(cells, reduction = name)[[1L]]
    expect_gt(length(recorded(print(drawn))), 0L)
    expect_equal(as.matrix(drawn$data[1:2]), expected[[name]]$layout, ignore_attr = TRUE)
  }
  expect_identical(colnames(SeuratObject::Embeddings(cells, "umap")), c("UMAP_1", "UMAP_2"))
  expect_error(run_umap(cells, dims = 1:10), "use components")
  expect_error(run_umap(cells, arcsinh = 5), "would apply to principal components")
  expect_error(run_umap(cells, from = "harmony"), "has only pca")
  expect_error(run_umap(cells, components = 1:500), "from 1 to 19")
})

test_that("Seurat's assays, graphs and neighbours can be mapped", {
  need_package("Seurat")
  cells <- suppressMessages(Seurat::FindNeighbors(SeuratObject::pbmc_small, return.neighbor = TRUE))
  for (from in c("RNA", "RNA_snn", "RNA.nn")) {
    made <- run_umap(cells, from = from, name = "my.map", seed = 1)[["my.map"]]
    expect_identical(dimnames(SeuratObject::Embeddings(made)), list(colnames(cells), c("mymap_1", "mymap_2")))
    report <- SeuratObject::Misc(made, "nearfold")$report
    expect_identical(report$columns, if (from == "RNA") as.double(length(Seurat::VariableFeatures(cells))))
  }
})

test_that("a SingleCellExperiment gets reductions", {
  need_package("SingleCellExperiment")
  cells <- SingleCellExperiment::SingleCellExperiment(
    list(logcounts = t(points)), reducedDims = list(PCA = points)
  )
  cells <- run_tsne(run_umap(cells, seed = 1, keep_model = TRUE), from = "logcounts", seed = 1)
  expect_identical(SingleCellExperiment::reducedDim(cells, "UMAP"), umap(points, seed = 1)$layout)
  expect_identical(SingleCellExperiment::reducedDim(cells, "TSNE"), tsne(points, seed = 1)$layout)
  map <- S4Vectors::metadata(cells)$nearfold$UMAP
  expect_identical(predict(map, points), map$layout)
  expect_error(run_umap(points), "not Seurat or SingleCellExperiment")
})

test_that("an assay is mapped by its variable genes, where they are marked", {
  need_package("Seurat")
  need_package("SingleCellExperiment")
  set.seed(1)
  noise <- matrix(rexp(150L * 200L, 1e-3), 150L, dimnames = list(NULL, paste0("noise", 1:200)))
  counts <- t(cbind(pmax(points, 0), noise))
  cells <- SeuratObject::CreateSeuratObject(counts)
  SeuratObject::VariableFeatures(cells) <- colnames(points)
  placed <- function(...) SeuratObject::Embeddings(run_umap(cells, "RNA", ..., seed = 1), "umap")
  expect_identical(purity(placed()), 1)
  expect_lt(purity(placed(components = 206)), 0.7)

  experiment <- SingleCellExperiment::SingleCellExperiment(list(logcounts = counts))
  SingleCellExperiment::rowSubset(experiment) <- colnames(points)
  experiment <- run_tsne(experiment, "logcounts", seed = 1)
  expect_identical(purity(SingleCellExperiment::reducedDim(experiment, "TSNE")), 1)
})
