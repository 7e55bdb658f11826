package wiring

import (
	"errors"
	"io/fs"
	"os/exec"

	"roost/app/internal/chat"
	"roost/app/internal/engine"
	"roost/app/internal/words"
)

// Program is the queue of the on_message program, for a host that runs programs.
func (n *Node) Program() *chat.Program { return engine.Of[*chat.Program](partsOf(n.loaded))[0] }

// checkProgram refuses a new on_message that could not be run. What else is wrong with a change is left to the caller.
func (n *Node) checkProgram(changes map[string]string) error {
	next, invalid := n.settings.With(changes)
	if invalid == nil && n.Path != "" && next.OnMessage != "" && next.OnMessage != n.settings.OnMessage {
		return checkRunnable(next.OnMessage)
	}
	return nil
}

func checkRunnable(path string) error {
	switch _, err := exec.LookPath(path); {
	case errors.Is(err, fs.ErrNotExist):
		return words.Refuse("the node finds no file %q; give a program's whole path, with no arguments", path)
	case err != nil:
		return words.Refuse("the node cannot run %q; it must be a program, made executable with chmod +x", path)
	}
	return nil
}
