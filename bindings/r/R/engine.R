# The one way into the engine, and the conditions that come back from it.

`%||%` <- function(value, default) if (is.null(value)) default else value

condition <- function(classes, ...) {
  structure(class = c(classes, "condition"), list(message = paste0(...), call = NULL))
}

fail <- function(kind, ...) {
  stop(condition(c(paste0("nearfold_", kind, "_error"), "nearfold_error", "error"), ...))
}

warn <- function(...) warning(condition(c("nearfold_warning", "warning"), ...))

# The calling function's arguments, without those that it converts itself. Call it before it has variables.
arguments_except <- function(...) {
  caller <- parent.frame()
  options <- mget(setdiff(ls(caller), c(...)), caller)
  # Batches are data, and are checked with it.
  for (name in setdiff(names(options), "batch")) {
    if (is.atomic(options[[name]]) && anyNA(options[[name]])) {
      fail("option", name, " is NA, but it must be a value, or NULL for the default")
    }
    if (is.factor(options[[name]])) options[[name]] <- as.character(options[[name]])
  }
  options
}

is_set <- function(option) !is.null(option) && !isFALSE(option)

check_flag <- function(value, name) {
  if (!isTRUE(value) && !isFALSE(value)) fail("option", name, " must be TRUE or FALSE")
  value
}

# Runs one of the calls in rust/src/calls.rs, on `options` and further arguments that replace them.
engine <- function(name, options = list(), ...) {
  more <- list(call = name, ...)
  options[names(more)] <- more
  options[c("backend", "threads")] <- list(
    options[["backend"]] %||% getOption("nearfold.backend", default_backend()),
    options[["threads"]] %||% getOption("nearfold.threads")
  )
  settings <- c("gpu", "memory_limit", "device_memory_limit", "shard_rows")
  options[settings] <- lapply(paste0("nearfold.", settings), getOption)
  data <- options[["source"]]$data %||% options[["x"]] %||% options[["newdata"]]
  options <- with_cells(options, data)
  columns <- column_names(data)
  options$arcsinh <- data$cofactors
  options["column_names"] <- list(if (!is.null(columns)) enc2utf8(columns))
  if ("seed" %in% names(options) && is.null(options[["seed"]])) {
    options$seed <- sample.int(.Machine$integer.max, 1L)
  }
  verbose <- check_flag(options[["verbose"]] %||% FALSE, "verbose")
  poll <- function(stage = NULL) {
    if (verbose && !is.null(stage)) message(format(Sys.time(), "%H:%M:%S "), stage)
    .Call(C_check_interrupt)
  }
  answer <- .Call(C_call_engine, options, poll)
  if (identical(answer$kind, "option")) fail("option", explain_option_error(answer$message, options))
  if (!is.null(answer$kind)) fail(answer$kind, answer$message)

  value <- answer$value
  if (!is.list(value)) {
    return(value)
  }
  for (text in c(value[["warnings"]], value[["report"]]$warnings)) warn(text)
  if (!is.null(value[["report"]])) value$report$stages <- as_table(value$report$stages)
  value
}

default_backend <- function() {
  name <- Sys.getenv("NEARFOLD_BACKEND")
  if (nzchar(name)) name
}

as_table <- function(records) {
  fields <- unique(unlist(lapply(records, names)))
  as_row <- function(record) as.data.frame(replace(record, setdiff(fields, names(record)), NA))
  do.call(rbind, lapply(unname(records), as_row))
}

devices <- function() as_table(engine("devices"))
