package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// systemd stops a service by sending SIGTERM to all of its processes, so the program may well end first.
func TestAProgramThatIsStoppedWithTheNodeGetsItsMessageAgain(t *testing.T) {
	t.Parallel()
	ada, bo := neighbours(t)
	program := saveProgram(t, "#!/bin/sh\ntest -e stopped && exec cat >> given\ntouch stopped\nkill -TERM $$\n")
	bo.run("config", "set", "on_message="+program)
	ada.run("send", "@bo", "hello")
	eventually(t, "the first run", func() bool { return exists(filepath.Join(bo.dir, "stopped")) })
	bo.run("status")
	bo.stop()
	bo.serve()
	eventually(t, "the second run", func() bool {
		given, _ := os.ReadFile(filepath.Join(bo.dir, "given")) // it may not be there yet
		return strings.Contains(string(given), "hello")
	})
}
