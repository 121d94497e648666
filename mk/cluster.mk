# `make cluster` runs HAProxy and three nodes on loopback until Ctrl-C. ARGS are more flags for each daemon.
.PHONY: cluster cluster-now

cluster:
	+$(call after_installing,build cluster,cluster-now)

cluster-now: all
	$(Q)tools/cluster $(BUILD) $(BUILD)/cluster $(ARGS)
