package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"roost/app/api"
)

func (n *node) countIn(target, state string) int {
	isOther := func(m api.Message) bool { return m.File == nil || m.State != state }
	return len(slices.DeleteFunc(n.history(target, 0), isOther))
}

func TestEveryFileOfABacklogIsFetched(t *testing.T) {
	w, ada, bo, _ := sporeTrio(t, nil)
	ada.cutPower()
	for i := range 20 {
		call(w, bo, api.Send, fileFor("@ada", i, 3000))
	}
	w.check(ada.start())
	w.await(time.Hour, "all the files", func() bool { return bo.countIn("@ada", api.Read) == 20 })
}

func TestFilesWhoseSenderVanishedHoldUpNoOthers(t *testing.T) {
	w, ada, bo, cy := sporeTrio(t, nil)
	bo.tap = func(frame []byte) bool { return len(frame) < 1000 } // offers, and no parts
	for i := range 20 {
		call(w, bo, api.Send, fileFor("@ada", i, 3000))
	}
	w.run(time.Second)
	bo.cutPower()
	call(w, ada, api.Cancel, api.MessageID{ID: ada.lastIn("@bo").ID})
	w.restart(ada)
	w.run(time.Minute)
	w.becomes(time.Minute, cy, call(w, cy, api.Send, fileFor("@ada", 0, 3000)), api.Read)

	bo.tap = nil
	w.check(bo.start())
	w.run(time.Hour)
	if got, left := ada.countIn("@bo", api.Received), ada.countIn("@bo", api.Offered); got != 19 || left != 1 {
		t.Errorf("%d files came, and %d are on offer", got, left)
	}
}

func TestRepeatsToSomebodyWhoIsAwayLeaveAirtimeForNewMail(t *testing.T) {
	skipIfShort(t)
	w := newWorld(t, 1, 0)
	ada, bo := w.node("ada", sporeRadio(9, 1)), w.node("bo", sporeRadio(9, 1))
	w.node("cy", sporeRadio(9, 1))
	w.run(2 * time.Hour)
	bo.cutPower()
	for i := range 40 {
		w.check(ada.say("@bo", fmt.Sprint("letter ", i)))
		w.run(3 * time.Minute)
	}
	w.run(time.Hour)
	for i := range 6 {
		letter := api.Outgoing{Target: "@cy", Text: fmt.Sprint(i), Confirmed: true}
		if quote := call(w, ada, api.Estimate, letter); quote.WaitS > 60 {
			t.Errorf("the quote is %+v", quote)
		}
		w.becomes(time.Minute, ada, call(w, ada, api.Send, letter), api.Read)
		w.run(30 * time.Minute)
	}
}
