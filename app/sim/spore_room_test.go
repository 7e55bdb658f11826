package sim

import (
	"fmt"
	"testing"
	"time"

	"roost/app/api"
)

// smallStore leaves a node 1 MiB for its own mail and files.
var smallStore = keys{"spore.max_store_mb": "2"}

// sporeTrio is a hub, ada, with her own settings, and two contacts of hers.
func sporeTrio(t *testing.T, set keys) (w world, ada, bo, cy *node) {
	w = newWorld(t, 1, 0)
	ada, bo, cy = w.node("ada", sporeHub.with(set)), w.node("bo", toSporeHub), w.node("cy", toSporeHub)
	w.run(time.Minute)
	for _, n := range []*node{bo, cy} {
		w.check(ada.say("@"+n.name, "hello"))
		w.check(n.say("@ada", "hello"))
	}
	w.run(time.Minute)
	return w, ada, bo, cy
}

func fileFor(target string, number, size int) api.Outgoing {
	file := &api.FileData{Name: fmt.Sprint("photo ", number), Data: noise(size)}
	return api.Outgoing{Target: target, File: file, Confirmed: true}
}

func TestFilesThatAreDoneWithLeaveRoomForMore(t *testing.T) {
	w, ada, bo, cy := sporeTrio(t, smallStore)
	cy.cutPower()
	for i := range 5 {
		w.becomes(time.Minute, bo, call(w, bo, api.Send, fileFor("@ada", i, 300_000)), api.Read)
		w.becomes(time.Minute, ada, call(w, ada, api.Send, fileFor("@bo", i, 300_000)), api.Read)
		call(w, ada, api.Cancel, api.MessageID{ID: call(w, ada, api.Send, fileFor("@cy", i, 300_000)).ID})
	}
}

func TestFilesForSomebodyWhoIsAwayLeaveRoomForWords(t *testing.T) {
	w, ada, bo, cy := sporeTrio(t, smallStore)
	cy.cutPower()
	for size := 500_000; size > 0; {
		if _, err := api.Send.Call(ada, fileFor("@cy", size, size)); err != nil {
			size /= 2
		}
	}
	for i := range 20 {
		w.check(ada.say("#public", fmt.Sprint("line ", i)))
	}
	w.await(time.Minute, "the lines", func() bool { return len(bo.texts("#public")) == 20 })
}

func TestACancelledFileThatWasEvictedCanBeOfferedAgain(t *testing.T) {
	w, ada, bo, cy := sporeTrio(t, smallStore)
	cy.cutPower()
	file := call(w, ada, api.Send, fileFor("@cy", 0, 300_000))
	call(w, ada, api.Cancel, api.MessageID{ID: file.ID})
	for i := range 8 {
		w.becomes(time.Minute, bo, call(w, bo, api.Send, fileFor("@ada", i, 300_000)), api.Read)
	}
	call(w, ada, api.Retry, api.MessageID{ID: file.ID})
	w.check(cy.start())
	w.becomes(time.Hour, ada, file, api.Read)
}
