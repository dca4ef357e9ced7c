// The findings and the other costly places: each with its line, evidence, fix and gain.
import { openDetails } from './address.js';
import { button, card, el, note, prose } from './dom.js';
import { quotedLine } from './excerpts.js';
import { detailsLink } from './links.js';

/** With this much of the time in no listed place, the reader is told so. */
const NOTABLE_REST = 20;

/** @param {Place} place */
export function explanationParts({ causes, is_finding: isFinding, advice, gain }) {
  return [
    causes.length > 0 && el('p', 'evidence', ...prose(causes.join(' '))),
    (advice || gain) &&
      el(
        'div',
        'advice',
        advice && el('p', 'fix', el('b', '', isFinding ? 'Fix: ' : 'Try: '), ...prose(advice)),
        gain && el('p', 'gain', gain),
      ),
  ];
}

/**
 * @param {Result} result
 * @param {Place} place
 */
export function placeShare({ filtered }, { percent }) {
  const figure = percent < 0.5 ? '<1' : percent.toFixed(0);
  return `${figure}% of ${filtered ? 'what passed the filter' : 'the time'}`;
}

/**
 * @param {Result} result
 * @param {Place} place
 * @param {string} number
 */
function placeArticle(result, place, number) {
  const source = place.source ?? quotedLine(result, place);
  const quote = { class: 'quote', title: 'Open the code at this line', 'aria-haspopup': 'dialog' };
  return el(
    'article',
    'place',
    el('h3', '', `${number}${placeShare(result, place)}: `, detailsLink(place, place.title)),
    source &&
      button(
        quote,
        () => openDetails(place),
        el('span', 'at', String(place.line)),
        el('code', '', source),
      ),
    ...explanationParts(place),
  );
}

/** @param {Result} result */
export function placesCard(result) {
  const { places } = result;
  if (places.length === 0) return null;
  const rest = places.reduce((left, { percent }) => left - percent, 100);
  return card(
    places.some((place) => place.is_finding) ? 'Findings' : 'Where the time goes',
    ...places.map((place, i) => placeArticle(result, place, `${i + 1}. `)),
    note(rest >= NOTABLE_REST && `The other ${rest.toFixed(0)}% is spread over smaller places.`),
  );
}

/** @param {Result} result */
export function otherFindingsCard(result) {
  const findings = result.other_findings;
  if (findings.length === 0) return null;
  return card(
    result.places.length ? 'Other findings' : 'Findings',
    note('Findings about the same code share their time, so their gains do not add up.'),
    ...findings.map((finding) => placeArticle(result, finding, '')),
  );
}
