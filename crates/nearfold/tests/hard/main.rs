//! Inputs that break other tools, for both methods and on every back end.
//!
//! A test's name starts with `cpu::`, `wgpu::` or `cuda::`. The binary reads no file, so it can be carried alone to a
//! machine with a GPU.
//!
//! | Variable | Effect |
//! | --- | --- |
//! | `NEARFOLD_REQUIRE_GPU=1`, `NEARFOLD_REQUIRE_WGPU=1` | A missing CUDA or wgpu device is a failure, not a skip. |
//! | `NEARFOLD_FULL_SIZES=1` | The CPU takes the full sizes, as a real GPU always does. |
//! | `NEARFOLD_CASES=N` or `A..B` | The random cases that run. |

#[path = "../common/mod.rs"]
mod common;

mod components;
mod continua;
mod copies;
mod crowding;
mod flat;
mod growing;
mod harness;
mod limits;
mod placing;
mod process;
mod random;
mod refusals;
mod scales;
mod scores;
mod shapes;
mod starts;
mod storage;
mod supplied;
mod sweep;
mod switches;

use nearfold::Matrix;

/// A copy with each value replaced by `change(row, column, value)`.
fn changed(data: &Matrix, change: impl Fn(usize, usize, f32) -> f32) -> Matrix {
    Matrix::from_fn(data.rows(), data.columns(), |row, column| change(row, column, data.row(row)[column]))
}

/// Row `r` is row `source(r)` of `data`.
fn picked(data: &Matrix, rows: usize, source: impl Fn(usize) -> usize) -> Matrix {
    Matrix::from_fn(rows, data.columns(), |row, column| data.row(source(row))[column])
}

macro_rules! on_every_backend {
    ($($topics:tt)*) => {
        on_backend!(cpu, $($topics)*);
        on_backend!(wgpu, $($topics)*);
        on_backend!(cuda, $($topics)*);
    };
}

macro_rules! on_backend {
    ($backend:ident, $($topic:ident { $($(#[$attribute:meta])* $case:ident,)* })*) => {
        mod $backend {$(
            mod $topic {$(
                #[test]
                $(#[$attribute])*
                fn $case() {
                    let name = concat!(stringify!($backend), "::", stringify!($topic), "::", stringify!($case));
                    crate::harness::run(name, crate::$topic::$case);
                }
            )*}
        )*}
    };
}

on_every_backend! {
    copies {
        one_row_copied_more_often_than_it_has_neighbours,
        a_fifth_of_the_rows_repeated,
        a_few_rows_copied_thousands_of_times,
        repeating_every_row_changes_no_map_or_cluster,
        copies_are_merged_however_the_rows_come,
        options_are_lowered_to_fit_the_distinct_rows,
        a_few_empty_rows_do_not_take_every_list,
        one_set_of_copies_among_many_rows_changes_no_other_edge,
    }
    starts {
        any_start_is_as_good_as_the_principal_components,
        a_start_on_a_line_opens_into_a_map,
        a_map_resumes,
    }
    storage {
        a_huge_sparse_column_leaves_the_neighbours,
        far_rows_leave_the_components_in_any_storage,
        memory_follows_the_columns_that_are_used,
        new_rows_may_use_columns_that_the_fit_did_not,
    }
    flat {
        equal_rows_are_embedded_with_a_warning,
        constant_columns_change_nothing,
        rows_without_a_direction_follow_one_rule,
        mostly_zero_rows,
    }
    components {
        fifty_clusters_start_where_their_data_lies,
        hundreds_of_components_stay_apart,
        an_isolated_point_leaves_the_rest_alone,
        rows_without_edges_still_get_a_place,
        a_start_that_is_not_the_usual_one_is_announced,
    }
    continua {
        the_rim_of_a_cloud_stays_outside,
        a_thin_line_is_seldom_torn,
    }
    shapes {
        defaults_are_lowered_for_few_rows_with_a_warning,
        explicit_values_beyond_the_rows_name_the_limit,
        the_smallest_shapes_work_down_every_path,
        one_column_keeps_its_neighbours,
        neighbours_follow_a_large_perplexity,
    }
    refusals {
        impossible_options_are_refused_before_any_work,
        a_value_that_is_not_finite_is_located,
        an_empty_input_is_named,
        a_wild_start_or_step_gives_a_finite_map_or_says_that_it_diverged,
    }
    scales {
        scale_and_offset_leave_the_quality,
        one_far_row_leaves_the_quality,
        the_index_keeps_its_recall_on_any_scales,
        the_ends_of_the_range_work_down_every_path,
        pca_of_the_widest_columns_is_in_the_units_of_the_input,
    }
    supplied {
        lists_in_any_convention_give_one_graph,
        an_index_out_of_range_is_named,
        distances_give_the_graph_of_their_data,
        one_triangle_of_distances_stands_for_both,
        lists_without_distances_are_not_taken_for_copies,
    }
    switches {
        between_repulsions,
        between_exact_and_indexed_search,
        between_kinds_of_index,
        between_pca_solvers,
        between_numbers_of_epochs,
        between_whole_and_streamed_input,
        between_back_ends,
    }
    crowding {
        a_hub_flings_no_point_away,
        half_moons_stay_whole,
        strong_exaggeration_flings_no_point_away,
    }
    placing {
        a_place_does_not_depend_on_its_batch,
        fitted_rows_get_their_fitted_places,
        preprocessing_keeps_fitted_rows_in_place_and_batches_alike,
        a_far_fitted_row_keeps_its_place,
        novelty_is_finite_where_the_usual_distance_is_tiny,
        novelty_sees_a_column_that_was_constant,
        novelty_is_near_1_when_every_fitted_row_repeats,
    }
    growing {
        a_new_kind_of_row_forms_its_own_cluster,
        odd_new_rows_give_a_finite_map,
        density_gives_diffuse_rows_more_room,
    }
    process {
        #[cfg(unix)]
        a_forked_child_fits_or_is_told_why_not,
        two_threads_fit_at_once,
        every_stage_can_be_stopped,
    }
    limits {
        past_a_limit_the_refusal_gives_the_figure,
        the_most_dimensions_and_columns_work,
        the_mesh_stops_growing_at_its_limit,
        two_billion_neighbours_are_admitted_or_refused_at_once,
        #[ignore = "needs about 50 GB of memory, and on the CPU many cores with NEARFOLD_FULL_SIZES=1"]
        two_billion_neighbours_work,
        past_the_memory_at_hand_the_refusal_gives_both_figures,
    }
    random {
        any_call_gives_a_finite_map_or_a_typed_error,
    }
}
