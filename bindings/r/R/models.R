# Models, as plain R data: the bytes of the model file, and a few facts about it.

new_model <- function(model) {
  model$layout <- with_dimnames(model$layout, NULL, model$method)
  structure(model, class = "nearfold_model")
}

model_of <- function(object) {
  if (inherits(object, "nearfold_model")) {
    return(object)
  }
  if (!inherits(object, "nearfold_map")) fail("model", "a map or a model is needed, not ", class(object)[1L])
  object$model %||% fail("model", "this map has no model: fit data or distances, with keep_model = TRUE")
}

# Holds the parsed model and its search index for as long as `model$bytes` lives; see src/model_cache.c.
model_cache <- function(model) {
  if (!is.raw(model[["bytes"]])) fail("model", "the model is damaged: its bytes are not a raw vector")
  .Call(C_model_cache, model, match("bytes", names(model)))
}

predict.nearfold_model <- function(object, newdata, details = FALSE, backend = NULL, threads = NULL,
                                   verbose = FALSE, batch = NULL, ...) {
  options <- arguments_except("object", "newdata", "details")
  check_no_dots(...)
  check_flag(details, "details")
  newdata <- describe_newdata(object, newdata)
  model <- unchanged_model(object)
  placed <- with_model("predict", model, options, newdata = newdata)
  placed$labels <- if (length(placed$labels)) as_predictions(placed$labels, row_names(newdata))
  placed$layout <- with_dimnames(placed$layout, row_names(newdata), model$method)
  names(placed$novelty) <- row_names(newdata)
  if (details) placed else placed$layout
}

predict.nearfold_map <- predict.nearfold_model

# The model, for a call whose result would be wrong if the map's layout were no longer the model's.
unchanged_model <- function(object) {
  model <- model_of(object)
  fitted <- object$layout[object[["landmarks"]] %||% TRUE, , drop = FALSE]
  if (!identical(unname(fitted), unname(model$layout))) {
    fail("model", "the map's layout was changed after its fit; pass its $model, which has the fitted layout")
  }
  model
}

with_model <- function(call, model, options, ...) {
  engine(call, options, bytes = model$bytes, cache = model_cache(model), ...)
}

describe_newdata <- function(object, newdata) {
  if (missing(newdata)) fail("data", "newdata is missing; the fitted rows' coordinates are in $layout")
  model <- model_of(object)
  # The columns of distances are the fitted rows.
  if (is.null(model$column_names)) newdata <- columns_in_order(newdata, rownames(object$layout))
  describe_new <- if (isTRUE(model$counts)) describe_new_counts else describe_new_rows
  describe_new(newdata, "newdata", model$column_names)
}

predict_graph <- function(object, newdata, batch = NULL, backend = NULL, threads = NULL, verbose = FALSE) {
  options <- arguments_except("object", "newdata")
  newdata <- describe_newdata(object, newdata)
  model <- model_of(object)
  edges <- with_model("predict_graph", model, options, newdata = newdata)
  names <- list(row_names(newdata), fitted_names(object))
  as_sparse(edges$weights, c(newdata$rows, nrow(model$layout)), names)
}

# The names of the model's own rows, if a map knows them.
fitted_names <- function(object) rownames(object$layout)[object[["landmarks"]] %||% TRUE]

# From the engine's compressed rows.
as_sparse <- function(rows, dims, names) {
  Matrix::sparseMatrix(
    j = rows$indices, p = rows$offsets, x = rows$values, index1 = FALSE, dims = dims, dimnames = names
  )
}

inverse_transform <- function(object, points, backend = NULL, threads = NULL, verbose = FALSE) {
  options <- arguments_except("object", "points")
  model <- unchanged_model(object)
  points <- describe_layout(points, "points")
  rows <- with_model("inverse", model, options, points = points)$rows
  `dimnames<-`(rows, list(row_names(points), model$column_names))
}

as_predictions <- function(columns, rows) {
  known <- rapply(columns, function(text) replace(text, !nzchar(text), NA), "character", how = "replace")
  data.frame(known, row.names = if (!anyDuplicated(rows) && !anyNA(rows)) rows, check.names = FALSE)
}

add_labels <- function(object, labels) {
  model <- model_of(object)
  if (is.null(labels)) fail("data", "labels is NULL, but it must hold a class for each row")
  columns <- class_columns(describe(object$layout, "the map"), labels)
  fitted <- lapply(columns, function(column) column[object[["landmarks"]] %||% TRUE])
  labelled <- new_model(engine("add_labels", bytes = model$bytes, labels = fitted))
  attr(labelled, "withheld") <- attr(model, "withheld")
  if (inherits(object, "nearfold_model")) labelled else replace(object, "model", list(labelled))
}

class_columns <- function(reference, labels) {
  columns <- label_columns(reference, labels, "labels", "label")
  is_continuous <- function(column) is.double(column) && any(column != round(column), na.rm = TRUE)
  if (any(vapply(as_columns(labels), is_continuous, NA))) {
    fail("data", "labels holds measurements, but only classes can be predicted; pass a factor")
  }
  columns
}

predict_labels <- function(object, newdata, batch = NULL, backend = NULL, threads = NULL, verbose = FALSE) {
  options <- arguments_except("object", "newdata")
  model <- model_of(object)
  if (!length(model[["labels"]])) {
    fail("model", "the model has no labels to predict; give it some with add_labels()")
  }
  # The vote is in the data, so a changed layout does not matter.
  newdata <- describe_newdata(object, newdata)
  placed <- with_model("predict", model, options, newdata = newdata)
  as_predictions(placed$labels, row_names(newdata))
}

# A method must take `...`, where a misspelt argument would otherwise vanish.
check_no_dots <- function(...) {
  if (...length()) fail("option", "there is no such argument: ", toString(...names() %||% "an unnamed one"))
}

describe_new_rows <- function(x, name, wanted) describe_table(match_columns(x, name, wanted), name)

# Where both sides name their columns, they are matched by name.
match_columns <- function(x, name, wanted) {
  if (is_result(x)) x <- as.matrix(x)
  if (is.data.frame(x)) x <- as.data.frame(x)
  given <- colnames(x)
  if (is.null(wanted) || is.null(given) || identical(paste(given), paste(wanted))) {
    return(x)
  }
  lacking <- setdiff(wanted, given)
  if (length(lacking)) fail("data", name, " lacks the fitted columns ", toString(lacking, width = 200L))
  if (anyDuplicated(wanted) || anyDuplicated(given[given %in% wanted])) {
    fail("data", "the columns of ", name, " cannot be matched to the fitted ones, since a name is repeated")
  }
  x[, match(wanted, given), drop = FALSE]
}

read_model <- function(path) {
  model <- new_model(engine("read_model", path = file_name(path)))
  if (model$compensated) {
    warn(path, " was fitted on compensated events, so new rows must be compensated already")
  }
  withheld <- denied_permissions(path)
  lost_readers <- withheld & !Sys.umask() & "044"
  if (lost_readers != 0L) attr(model, "withheld") <- withheld
  model
}

# A model contains the fitted rows, so its file keeps the stricter permissions of the file that it came
# from, or of the one that it replaces.
write_model <- function(object, path) {
  model <- model_of(object)
  mask <- Sys.umask(Sys.umask() | denied_permissions(file_name(path)) | (attr(model, "withheld") %||% 0L))
  on.exit(Sys.umask(mask))
  engine("write_model", bytes = model$bytes, path = file_name(path))
  invisible(path)
}

# The permissions that a file, if it exists, denies to its group and to others.
denied_permissions <- function(path) {
  mode <- file.mode(path)
  if (is.na(mode)) {
    return(as.octmode(0L))
  }
  # If the file has another group, our group gets only what everyone had.
  is_foreign <- file.info(path)$gid != file.info(tempdir())$gid && (mode & "004") == 0L
  (!mode & "077") | if (is_foreign) "070" else "000"
}

file_name <- function(path) {
  if (!is.character(path) || length(path) != 1L || is.na(path)) fail("option", "path must be one string")
  path <- path.expand(path)
  if (!validUTF8(path)) fail("option", "path must be valid UTF-8")
  path
}
