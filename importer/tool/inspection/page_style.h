// The style sheet of the page that inspect_html.cpp writes. A layer's family sets --tint, and a bar's length is
// --share.
#pragma once

namespace sennet::tool {

/// The height in pixels of a row of the layer table, as kPageStyle sets it. The graph is drawn beside those rows.
inline constexpr int kRowHeight = 24;

inline constexpr const char* kPageStyle = R"(
:root { color-scheme: light dark; --page: #fff; --ink: #1d2430; --faint: #667085; --rule: #e6e9ef; --lit: #fff3c4; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181f; --ink: #e3e8f0; --faint: #94a0b4; --rule: #2a313d; --lit: #403a1c; }
}
.product { --tint: #2f74e0; } .math { --tint: #1a9c6e; } .move { --tint: #8792a6; }
.control { --tint: #a158d6; } .port { --tint: #dd7a14; }
body { margin: 24px 32px; background: var(--page); color: var(--ink); font: 13px system-ui, sans-serif; }
h1 { margin: 0; font-size: 22px; overflow-wrap: anywhere; }
h2 { margin: 22px 0 6px; font-size: 15px; }
p, small, th, .from { color: var(--faint); font-weight: normal; }
p { margin: 6px 0; }
table { border-collapse: separate; border-spacing: 0; }
td, th { padding: 0 14px 0 0; text-align: left; }
.sections { display: flex; flex-wrap: wrap; column-gap: 32px; }
.sections div { max-height: 168px; overflow: auto; }
.sections td { line-height: 21px; max-width: 60em; overflow-wrap: anywhere; }
.chart { display: flex; height: 90px; border-bottom: 1px solid var(--faint); }
.chart a { flex: 1; max-width: 80px; display: flex; align-items: end; }
.chart a:hover, tbody tr:hover, tr:target { background: var(--lit); }
.chart i { width: 85%; background: var(--tint); }
.layers { display: flex; align-items: start; }
.layers svg { flex: none; margin: 24px 10px 0 0; }
.layers path { fill: none; stroke: var(--tint); stroke-width: 1.5; opacity: .7; }
.layers circle, .layers rect { fill: var(--tint); stroke: var(--page); stroke-width: 1.5; }
.layers tr { scroll-margin-top: 40vh; }
.layers td, .layers th {
  height: 24px; line-height: 20px; max-width: 19em; white-space: nowrap; overflow: hidden; text-overflow: ellipsis;
  box-shadow: inset 0 -1px var(--rule); font-variant-numeric: tabular-nums;
}
.layers th { position: sticky; top: 0; background: var(--page); }
.layers table { flex: 1; }
.layers .from { width: 100%; min-width: 12em; max-width: 0; }
.layers .number, .layers .bar { text-align: right; }
.layers td.bar {
  min-width: 70px;
  background: linear-gradient(var(--tint), var(--tint)) left 19px / calc((100% - 14px) * var(--share)) 3px no-repeat;
}
b { color: var(--tint); margin-right: 8px; }
)";

}  // namespace sennet::tool
