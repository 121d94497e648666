# The playground, bundled into $(BUILD)/web, which the daemon serves. The service builds without it, so a lack of Node
# or of npm's registry costs one line, and the next `make` tries again. Tests and lint do need it.
.PHONY: web web-if-possible lint-web format-web

WEB := client/web
WEB_PACKAGES := $(WEB)/node_modules/.installed
WEB_TOOLS := $(WEB)/node_modules/.bin
WEB_PAGE := $(BUILD)/web/index.html
WEB_ENTRIES := $(addprefix $(WEB)/src/,main.ts workers/diff.ts workers/layout.ts styles/style.css)
WEB_SOURCES := $(shell find $(WEB)/src $(WEB)/examples) $(wildcard examples/*.ll) $(WEB)/icon.svg $(WEB)/tsconfig.json

$(WEB_PACKAGES): $(WEB)/package.json $(WEB)/package-lock.json
	$(Q)mkdir -p $(BUILD) && (cd $(WEB) && npm ci --ignore-scripts --include=dev) >$(BUILD)/npm.log 2>&1 && touch $@

# The page comes last, since its presence tells the daemon and make that the rest is there.
$(WEB_PAGE): $(WEB)/index.html $(WEB_SOURCES) $(WEB_PACKAGES) mk/web.mk
	$(call announce,WEB)
	$(Q)$(WEB_TOOLS)/esbuild $(WEB_ENTRIES) --bundle --minify --target=es2022 --loader:.ll=text --log-level=warning \
		--entry-names='[name]' --outdir=$(@D)
	$(Q)cp $(WEB)/icon.svg $< $(@D)

web: $(WEB_PAGE)

# Only the fetch may fail quietly. A mistake in the sources fails the build.
web-if-possible:
	+$(Q)if ! command -v node >/dev/null || ! command -v npm >/dev/null; then \
		echo "The playground is not built: it needs Node.js and npm (tools/packages install web)."; \
	elif ! $(MAKE) -s $(WEB_PACKAGES) 2>/dev/null; then \
		echo "The playground is not built: npm could not fetch its packages (see $(BUILD)/npm.log)."; \
	else $(MAKE) -s web; fi

all: web-if-possible

lint-now: lint-web

lint-web: $(WEB_PACKAGES)
	$(Q)$(WEB_TOOLS)/tsc --project $(WEB)
	$(Q)$(WEB_TOOLS)/biome ci --error-on-warnings --colors=off

format: format-web

format-web: $(WEB_PACKAGES)
	$(Q)$(WEB_TOOLS)/biome check --write
