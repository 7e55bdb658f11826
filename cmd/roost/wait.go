package main

import (
	"fmt"
	"slices"
	"strings"

	"roost/app/api"
)

// milestones is the states that a message can be waited for in. Each stands for those before it too.
var milestones = []string{api.Sent, api.Stored, api.Read}

// checkWait reads the value of --wait, before anything is sent.
func checkWait(typed, target string) (state string, err error) {
	state = strings.ToLower(strings.TrimSpace(typed))
	switch {
	case !slices.Contains(milestones, state):
		return "", usage("--wait cannot be %q; use sent, stored or read", typed)
	case state != api.Sent && strings.HasPrefix(api.CleanLine(target), "#"):
		return "", usage("nobody acknowledges a post to a topic, so that could take for ever; use --wait sent")
	}
	return state, nil
}

// awaitState returns a message once it has got as far as a state.
func (c *cli) awaitState(m api.Message, state string) (api.Message, error) {
	id, arrived := api.MessageID{ID: m.ID}, false
	err := c.follow(func(conn api.Conn) (err error) {
		switch m, err = api.GetMessage.Call(conn, id); {
		case err != nil:
			return err
		case m.State == api.Failed || m.State == api.Cancelled:
			return fmt.Errorf("message %d: %s", id.ID, phrases(m.State, m.Note))
		case slices.Index(milestones, m.State) >= slices.Index(milestones, state):
			arrived = true
			return errDone
		case m.Final:
			return fmt.Errorf("message %d will not become %s: %s", id.ID, state, phrases(m.State, m.Note))
		}
		return nil
	})
	if err == nil && !arrived {
		err = fmt.Errorf("stopped waiting; message %d is not yet %s, and is still on its way", id.ID, state)
	}
	return m, err
}
