//! Judges the genes that new rows lack. They count as zeros, which is harmless only while they are few.

use nearfold_core::{Context, Error, Result, Warning};

use crate::model::Model;

/// Warns of the `absent` columns, or refuses them.
pub fn check_absent(model: &Model, absent: &[usize], context: Context<'_>) -> Result<()> {
    let mut is_absent = vec![false; model.columns()];
    for &column in absent {
        *is_absent
            .get_mut(column)
            .ok_or_else(|| Error::Data(format!("the model has no column {column}")))? = true;
    }
    let refusal = |lack: String| {
        Err(Error::Data(format!(
            "the new rows lack {lack}; name the genes alike, or fit again on the genes that both have"
        )))
    };
    let (absent, genes) = (is_absent.iter().filter(|&&absent| absent).count(), model.columns());
    if let Some(step) = model.reducer.as_ref().and_then(|reducer| reducer.counts()) {
        // Genes that the fit hardly saw are often filtered out, and are not missed.
        let variable = &step.genes.chosen;
        let missed = variable.iter().filter(|&&gene| is_absent[gene as usize]).count();
        if 2 * missed > variable.len() {
            return refusal(format!("{missed} of the model's {} variable genes", variable.len()));
        }
        let share: f32 = step.shares.iter().zip(&is_absent).filter(|gene| *gene.1).map(|gene| gene.0).sum();
        if share > 0.5 {
            return refusal(format!(
                "{absent} of the model's {genes} genes, which had {:.0}% of its counts",
                100.0 * share
            ));
        }
    } else if 2 * absent > genes {
        return refusal(format!("{absent} of the model's {genes} genes"));
    }
    if absent > 0 {
        context.warn(Warning::GenesMissing { absent, genes });
    }
    Ok(())
}
