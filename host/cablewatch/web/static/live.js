// Keeps the page current, and says so loudly when it cannot.
"use strict";
(() => {
  const EVERY_MS = 1000, PATIENCE_MS = 4000;
  const address = document.querySelector("main").dataset.refresh === "page" ? location.href : "/status";
  let heard = performance.now(), pressing = false;

  function adopt(fresh) {
    for (const next of fresh.querySelectorAll("[data-live], [data-live-class], .chart.live")) {
      const shown = document.getElementById(next.id);
      if (!shown) return location.reload(); // the monitor was restarted with other sources
      if (next.matches(".chart")) {
        shown.parentElement.className = next.parentElement.className;
        showChart(shown, next.dataset.chart);
      } else if (next.matches("[data-live-class]")) shown.className = next.className;
      else if (shown.innerHTML !== next.innerHTML) shown.replaceChildren(...next.childNodes);
    }
  }

  async function refresh() {
    try {
      if (document.hidden) return;
      const answer = await fetch(address, { signal: AbortSignal.timeout(3 * PATIENCE_MS) });
      if (answer.status === 401) location.reload();
      if (!answer.ok) return;
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
      if (pressing) return; // a button must not move from under a finger
      adopt(fresh);
      heard = performance.now();
    } catch {
      // Not answering, which markStale will show.
    } finally {
      setTimeout(refresh, EVERY_MS);
    }
  }

  function markStale() {
    document.querySelector("#lost span").textContent = document.getElementById("clock").textContent;
    document.body.classList.toggle("lost", performance.now() - heard > PATIENCE_MS);
  }

  addEventListener("pointerdown", (event) => (pressing = !!event.target.closest("a, button")));
  for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => (pressing = false));
  setTimeout(refresh, EVERY_MS);
  setInterval(markStale, 250);
})();
