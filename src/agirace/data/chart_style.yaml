# Vega-Lite's `config` for every chart. The colours are the stylesheet's.
font: Helvetica Neue, Arial, Liberation Sans, sans-serif
view: {stroke: null}
aria: false
axis: {labelColor: var(--muted), titleColor: var(--muted), domainColor: var(--faint), tickColor: var(--faint), gridColor: var(--rule), labelFontSize: 11, titleFontSize: 11, titleFontWeight: normal, labelPadding: 5}
axisY: {domain: false, ticks: false}
legend: {labelColor: var(--ink), labelFontSize: 11, orient: top, title: null}
text: {color: var(--ink), fontSize: 11}
title: {anchor: start, frame: bounds, fontSize: 14, offset: 12, subtitleFontSize: 11, color: var(--ink), subtitleColor: var(--muted), subtitlePadding: 5}
