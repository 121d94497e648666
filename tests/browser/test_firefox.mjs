// The main cases once more, in Debian's Firefox.
process.env.BROWSER = "firefox-esr";
for (const name of ["drafts", "editing", "failures", "navigation", "views"]) await import(`./test_${name}.mjs`);
