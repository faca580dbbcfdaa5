// The genes or markers. Their blocks are unpacked when first needed, so that a large page opens quickly.

import { unpack } from "page/data/blocks.js";
import { ScaleColumn } from "page/data/columns.js";
import { rowsAfter } from "page/data/rows.js";

/** @import { DescribedFeature, Description } from "page/description.js" */

/**
 * @typedef {DescribedFeature & { key: string, group: Group, stepsAt: number, gapsAt: number }} Feature
 * @typedef {{ steps: Uint8Array, gaps: Uint8Array }} GroupBytes
 * @typedef {{ blocks: string[], features: Feature[], bytes?: Promise<GroupBytes> }} Group
 */

export class Features {
  /** @type {Feature[]} */
  all = [];
  /** @type {Group[]} */
  groups = [];
  /** @type {Map<Feature, Promise<ScaleColumn>>} Each keeps its filter. */
  #columns = new Map();

  /** @param {Description} description */
  constructor(description) {
    this.description = description;
    this.noun = description.features?.noun ?? "feature";
    this.total = description.features?.total ?? 0;
    for (const { steps, gaps, features } of description.features?.groups ?? []) {
      /** @type {Group} */
      const group = { blocks: [steps, gaps], features: [] };
      let [stepsAt, gapsAt] = [0, 0];
      for (const described of features) {
        const feature = { ...described, key: `feature ${this.all.length}`, group, stepsAt, gapsAt };
        this.all.push(feature);
        group.features.push(feature);
        stepsAt += described.steps;
        gapsAt += described.gaps ?? 0;
      }
      this.groups.push(group);
    }
  }

  /** @param {Group} group */
  unpack(group) {
    return (group.bytes ??= Promise.all(group.blocks.map(unpack)).then(([steps, gaps]) => ({
      steps: new Uint8Array(steps),
      gaps: new Uint8Array(gaps),
    })));
  }

  /** One group at a time, between which the page takes input. */
  async unpackAll() {
    for (const group of this.groups) {
      await new Promise((resume) => setTimeout(resume));
      await this.unpack(group);
    }
  }

  /** @param {Feature} feature */
  column(feature) {
    const column = this.#columns.get(feature) ?? this.#load(feature);
    this.#columns.set(feature, column);
    return column;
  }

  /** @param {Feature} feature */
  async #load(feature) {
    let { steps, gaps } = bytesOf(feature, await this.unpack(feature.group));
    if (gaps) {
      const listed = steps;
      steps = new Uint8Array(this.description.rows);
      rowsAfter(gaps).forEach((row, at) => (steps[row] = listed[at]));
    }
    const { key, name, unit, alias } = feature;
    const note = alias && alias !== name ? `Also called ${alias}.` : "";
    return new ScaleColumn({ key, name, unit, note }, feature, steps, null, this.description);
  }
}

/** @param {Feature} feature @param {GroupBytes} bytes */
export const bytesOf = ({ steps, gaps, stepsAt, gapsAt }, bytes) => ({
  steps: bytes.steps.subarray(stepsAt, stepsAt + steps),
  gaps: gaps === null ? null : bytes.gaps.subarray(gapsAt, gapsAt + gaps),
});
