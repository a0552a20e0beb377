// Draws each <canvas data-chart>. A click on a point goes to the answers behind it.
const formats = {
  count: { maximumFractionDigits: 0 },
  score: { maximumFractionDigits: 2 },
  share: { style: "percent", minimumFractionDigits: 0, maximumFractionDigits: 0 },
  seconds: { style: "unit", unit: "second", unitDisplay: "narrow", maximumSignificantDigits: 3 },
  usd: { style: "currency", currency: "USD", maximumSignificantDigits: 3 },
};

function draw(canvas) {
  const { kind, unit, labels, series } = JSON.parse(canvas.dataset.chart);
  const style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  const stacked = kind === "stack";
  Chart.defaults.color = colour("dim");
  Chart.defaults.font.family = style.fontFamily;
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, {
    type: kind === "line" ? "line" : "bar",
    data: {
      labels,
      datasets: series.map(({ label, data }, index) => ({
        label,
        data,
        borderColor: colour(`series-${index}`),
        backgroundColor: colour(`series-${index}`),
        borderWidth: kind === "line" ? 2 : 0,
        pointRadius: labels.length > 60 ? 1 : 3,
        maxBarThickness: 36,
      })),
    },
    options: {
      locale: "en-US",
      animation: false,
      maintainAspectRatio: false,
      plugins: { legend: { position: "bottom", labels: { boxWidth: 10, boxHeight: 10 } } },
      scales: {
        x: { stacked, offset: true, grid: { display: false }, ticks: { maxRotation: 0 } },
        y: {
          stacked,
          beginAtZero: true,
          grid: { color: colour("line") },
          ticks: { format: formats[unit], maxTicksLimit: 5, precision: unit === "count" ? 0 : undefined },
        },
      },
      onClick: (_, [point]) => {
        const target = point && series[point.datasetIndex].links?.[point.index];
        if (target) location.assign(target);
      },
    },
  });
}

const drawAll = () => document.querySelectorAll("canvas[data-chart]").forEach(draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
drawAll();
