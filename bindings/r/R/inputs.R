# Describes R's tables for rust/src/inputs.rs. A dense matrix is passed as it is, without a copy.

# Rows of data. As on the command line, a data frame's id and label columns are left out.
describe_data <- function(x, name, arcsinh) {
  table <- describe_table(x, name)
  found <- if (is.data.frame(x)) annotations(table)
  if (length(found)) {
    warn(
      "these columns of ", name, " look like ids, labels, dates or an earlier map, and are left out: ",
      toString(column_names(table)[found]), "; to use them, pass a matrix"
    )
  }
  table <- without_columns(table, found)
  table$cofactors <- cofactors_for(table, arcsinh, colnames(x))
  table
}

# One cofactor, or one for each column of `table`. `given` has the columns' names before any were left out.
cofactors_for <- function(table, arcsinh, given) {
  if (is.null(arcsinh)) {
    return(NULL)
  }
  if (!is.numeric(arcsinh)) fail("option", "arcsinh must be a number, or a vector of numbers")
  used <- column_names(table)
  if (is.null(names(arcsinh))) {
    covers_all <- length(arcsinh) == length(given) && !anyDuplicated(given) && all(used %in% given)
    return(as.double(if (covers_all) arcsinh[match(used, given)] else arcsinh))
  }
  unknown <- !names(arcsinh) %in% used & (arcsinh != 0 | !names(arcsinh) %in% given)
  if (any(unknown)) {
    has <- if (is.null(used)) "has no column names" else paste("has only", toString(used, width = 200L))
    fail("option", "arcsinh names ", toString(dQuote(names(arcsinh)[unknown], FALSE)), ", but the data ", has)
  }
  if (anyDuplicated(names(arcsinh))) fail("option", "arcsinh names a column twice")
  as.double(ifelse(used %in% names(arcsinh), arcsinh[used], 0))
}

annotations <- function(table) {
  if (!is.double(table$values)) storage.mode(table$values) <- "double"
  engine("annotations", names = enc2utf8(column_names(table)), rows = table$rows, values = table$values)
}

without_columns <- function(table, columns) {
  if (!length(columns)) {
    return(table)
  }
  kept <- describe_dense(table$values[, -columns, drop = FALSE], table$name)
  structure(kept, numbered = attr(table, "numbered"))
}

# A layout. Of a data frame, only the coordinates are taken, without ids and labels.
describe_layout <- function(x, name) {
  is_axis <- is.data.frame(x) & grepl("^(t-?sne|umap)[_.]?[0-9]+$", colnames(x), ignore.case = TRUE)
  table <- describe_dense(if (any(is_axis)) as.data.frame(x)[is_axis] else x, name)
  if (is.data.frame(x) && table$columns > 2L) without_columns(table, annotations(table)) else table
}

describe_table <- function(x, name) {
  if (inherits(x, "sparseMatrix")) {
    return(describe_sparse(x, name))
  }
  if (inherits(x, "dist")) fail("data", name, " holds distances, but rows of data are needed here")
  describe_dense(x, name)
}

describe_dense <- function(x, name) {
  has_numbers <- is.data.frame(x) && .row_names_info(x) < 0L
  x <- as_matrix(x, name)
  if (!is.matrix(x) || !(is.numeric(x) || is.logical(x))) {
    what <- if (is.matrix(x)) paste("a", typeof(x), "matrix") else paste("of class", class(x)[1L])
    fail("data", name, " is ", what, ", but it must be a numeric matrix or a data frame")
  }
  if (is.logical(x)) storage.mode(x) <- "integer"
  # bit64 keeps its integers in the bits of doubles.
  values <- if (inherits(x, "integer64")) as.double(x) else x
  structure(describe(x, name, form = "dense", values = values), numbered = has_numbers)
}

# Anything that is not a table is returned unchanged.
as_matrix <- function(x, name) {
  if (is.data.frame(x)) {
    return(numeric_columns(x, name))
  }
  is_column <- is.numeric(x) && is.null(dim(x)) && !is.object(x)
  if (length(dim(x)) == 2L || is_column || is_result(x)) as.matrix(x) else x
}

is_result <- function(x) inherits(x, c("nearfold_map", "nearfold_pca", "nearfold_reduction"))

numeric_columns <- function(x, name) {
  x <- as.data.frame(x)
  usable <- vapply(x, function(column) is.numeric(column) || is.logical(column), NA)
  if (!any(usable)) fail("data", name, " has no numeric column")
  if (!all(usable)) {
    warn("these columns of ", name, " are not numeric, and are left out: ", toString(names(x)[!usable]))
  }
  x <- x[usable]
  x[] <- lapply(x, function(column) if (is.matrix(column)) column else as.double(column))
  as.matrix(x)
}

# The columns of the transpose are the compressed rows.
describe_sparse <- function(x, name) {
  by_row <- Matrix::t(as_compressed(x))
  describe(x, name, form = "sparse", offsets = by_row@p, indices = by_row@i, values = by_row@x)
}

as_compressed <- function(x) {
  methods::as(methods::as(methods::as(x, "dMatrix"), "generalMatrix"), "CsparseMatrix")
}

describe_distances <- function(x, name) {
  if (!inherits(x, "dist")) {
    return(describe_square(x, name))
  }
  rows <- attr(x, "Size")
  if (!is.numeric(x) || !isTRUE(length(x) == choose(rows, 2))) {
    fail("data", name, " is not a valid dist object")
  }
  if (!is.double(x)) storage.mode(x) <- "double"
  structure(list(name = name, form = "triangle", rows = rows, values = x), row_names = attr(x, "Labels"))
}

# Distances or weights between rows. If one triangle is NA, it becomes zeros, which the engine accepts.
describe_square <- function(x, name) {
  table <- describe_table(columns_in_order(x), name)
  if (table$form == "dense" && table$rows == table$columns && anyNA(table$values)) {
    absent <- is.na(table$values)
    if (all(absent[upper.tri(absent)]) || all(absent[lower.tri(absent)])) {
      table$values[absent & (t(!absent) | diag(TRUE, table$rows))] <- 0L
    }
  }
  table
}

describe <- function(x, name, ...) {
  table <- list(name = name, rows = nrow(x), columns = ncol(x), ...)
  structure(table, row_names = rownames(x), column_names = colnames(x))
}

row_names <- function(table) attr(table, "row_names")

column_names <- function(table) attr(table, "column_names")

# What a map or a clustering is made from.
describe_source <- function(x, input, nn, arcsinh) {
  kind <- input_kind(x, input)
  if (!is.null(nn) && kind != "data") fail("option", "nn is given, but the input x already holds ", kind)
  source <- list(data = NULL, distances = NULL, graph = NULL, neighbors = NULL)
  source[[kind]] <- switch(kind,
    data = describe_data(x, "x", arcsinh),
    distances = describe_distances(x, "x"),
    graph = describe_square(if (inherits(x, "nearfold_graph")) x$weights else x, "x"),
    neighbors = describe_neighbors(x, "x")
  )
  if (!is.null(nn)) source$neighbors <- describe_neighbors(nn, "nn", source$data)
  structure(source, row_names = row_names(source[[kind]]) %||% row_names(source$neighbors))
}

# Adds a source to a call's options, and refuses the options that would have no effect on it.
with_source <- function(options, source) {
  unused <- c(
    if (is.null(source$data)) c("arcsinh", "standardize", "pca", "counts", "batch"),
    if (is.null(source$data) || !is.null(source$neighbors)) c("search", "recall"),
    if (!is.null(source$graph)) "metric"
  )
  set <- Find(function(name) is_set(options[[name]]), unused)
  if (!is.null(set)) {
    instead <- if (is.null(source$data)) "the input x is not data" else "nn is given"
    fail("option", set, " is set, but ", instead, ", so there is no search for it to apply to")
  }
  # A result of knn() records its metric.
  options[c("source", "metric")] <- list(source, options[["metric"]] %||% attr(source$neighbors, "metric"))
  options
}

input_kind <- function(x, input) {
  evident <- if (inherits(x, "dist")) {
    "distances"
  } else if (inherits(x, c("nearfold_graph", "Graph"))) {
    "graph"
  } else if (!is.null(neighbor_matrices(x))) {
    "neighbors"
  }
  allowed <- evident %||% c("data", "distances", "graph")
  if (!is.null(input) && !isTRUE(input %in% allowed)) {
    fail("option", "input is ", deparse1(input), ", but for this x it must be one of ", toString(allowed))
  }
  input %||% allowed[1L]
}

# The class of each row of `reference`, as a number or NA.
class_codes <- function(reference, labels) {
  labels <- labels_for(reference, labels)
  if (!is.null(labels)) match(labels, unique(labels[!is.na(labels)]))
}

# One vector of labels, or a list, data frame or matrix of several, as a list of texts for the rows of
# `reference`. An unknown label is "". A column without a name is called `unnamed`.
label_columns <- function(reference, values, argument, unnamed) {
  if (is.null(values)) {
    return(NULL)
  }
  columns <- as_columns(values)
  if (!length(columns)) fail("data", argument, " has no columns")
  given <- names(columns) %||% character(length(columns))
  spare <- if (length(columns) > 1L) paste0(unnamed, seq_along(columns)) else unnamed
  as_text <- function(column) {
    column <- labels_for(reference, column, argument)
    if (length(column) != reference$rows) {
      fail("data", argument, " has ", length(column), " values, but there are ", reference$rows, " rows")
    }
    enc2utf8(replace(as.character(column), is.na(column), ""))
  }
  stats::setNames(lapply(columns, as_text), enc2utf8(ifelse(nzchar(given), given, spare)))
}

# A list of vectors, which take a table's row names as their names.
as_columns <- function(values) {
  if (inherits(values, "nearfold_clusters")) {
    return(list(cluster = values))
  }
  if (length(dim(values)) != 2L) {
    return(if (is.list(values)) values else list(values))
  }
  ids <- if (!is.data.frame(values) || .row_names_info(values) > 0L) rownames(values)
  columns <- lapply(as.data.frame(values), stats::setNames, ids)
  stats::setNames(columns, colnames(values))
}

with_dimnames <- function(matrix, rows, stem) {
  dimnames(matrix) <- list(rows, paste0(stem, seq_len(ncol(matrix))))
  matrix
}
