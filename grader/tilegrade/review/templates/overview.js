keys["/"] = () => $("#search").focus();
$("#search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") $("tbody a")?.click();
});
$("#section")?.addEventListener("change", (event) => go(event.target.value));
sending?.then(() => refusals || location.reload());
