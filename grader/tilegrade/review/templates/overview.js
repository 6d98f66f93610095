keys["/"] = () => $("#search").focus();
$("#search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") $("tbody a")?.click();
});
$("#who").addEventListener("keydown", ({ key }) => key === "Enter" && setTimeout(() => $("#next")?.focus()));
$("#section")?.addEventListener("change", (event) => go(event.target.value));
sending?.then(() => refusals || location.reload());
