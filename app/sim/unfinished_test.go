package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"roost/app/api"
)

func TestAFileCancelledHalfwayHoldsUpNoReader(t *testing.T) {
	for name, c := range map[string]struct {
		hub, member keys
		size        int
	}{
		"replica on a wire":  {hubReplica, toHub, 400_000},
		"no replica":         {keys{"listen": "hub:4242"}, toHub, 400_000},
		"replica on a radio": {quietRadio(7, 10).with(keys{"replica": "true"}), quietRadio(7, 10).with(stockOnly), 1800},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 0)
			w.node("hub", c.hub)
			members := w.group(c.member.with(keys{"pigeonhole.receipts": "prompt"}), "ada", "bo")
			ada, bo := members[0], members[1]
			w.everyoneHears("hello from", ada, bo)
			file := w.sendFile(ada, c.size)
			for m := bo.firstIn(api.Arriving); m.File == nil || m.File.Done < 2; m = bo.firstIn(api.Arriving) {
				w.run(time.Millisecond)
			}
			call(w, ada, api.Cancel, api.MessageID{ID: file.ID})
			w.check(ada.say("ridge", "wrong file"))
			w.await(10*time.Minute, "the next line is read", func() bool { return ada.line("wrong file").State == api.Read })
			if m := bo.firstIn(api.Arriving); m.ID != 0 {
				t.Errorf("bo still waits for %+v", m.File)
			}
		})
	}
}

func TestAFileThatNobodyFetchedIsNeverCalledStored(t *testing.T) {
	w := newWorld(t, 1, 0)
	ada := w.group(quietRadio(7, 10), "ada", "bo")[0]
	file := w.sendFile(ada, 5000)
	w.run(6 * week)
	if m := w.current(ada, file); m.State != api.Sent {
		t.Errorf("it is %s", m.State)
	}
}

func TestAFileThatIsFetchedLaterIsReadThen(t *testing.T) {
	w := newWorld(t, 1, 0.1)
	members := w.group(quietRadio(7, 10), "ada", "bo", "cy")
	ada, bo := members[0], members[1]
	file := w.sendFile(ada, 5000)
	w.everyoneHears("later from", members...)
	w.run(time.Hour)
	if m := w.current(ada, file); m.State != api.Sent {
		t.Fatalf("unfetched, it is %s", m.State)
	}
	call(w, bo, api.Retry, api.MessageID{ID: bo.firstIn(api.Offered).ID})
	w.becomes(10*time.Minute, ada, file, api.Read)
	w.run(time.Hour)
	if m := w.current(ada, file); m.State != api.Read || !slices.Equal(m.ReadBy, []string{"bo"}) {
		t.Errorf("it is %s, and read by %v", m.State, m.ReadBy)
	}
}

func TestAMessageArrivesThoughItsGapWasDeleted(t *testing.T) {
	deletions := map[string]func(world, *node){
		"cleared": func(w world, n *node) { call(w, n, api.ClearHistory, api.Target{Target: "ridge"}) },
		"expired": func(w world, n *node) {
			call(w, n, api.SetExpiry, api.Expiry{Target: "ridge", Seconds: 3600})
			w.run(2 * time.Hour)
		},
	}
	for name, deleteGaps := range deletions {
		for _, text := range []string{"late", strings.Repeat("late ", 100) + "and long"} {
			t.Run(fmt.Sprint(name, len(text)), func(t *testing.T) {
				w := newWorld(t, 1, 0)
				members := w.group(quietRadio(7, 10), "ada", "bo")
				ada, bo := members[0], members[1]
				w.everyoneHears("hello from", ada, bo)
				w.setHears(ada, bo, false)
				w.check(ada.say("ridge", text))
				w.run(time.Hour)
				// bo hears the next box, and then loses ada.
				w.setHears(ada, bo, true)
				w.check(ada.say("ridge", "next"))
				for ada.line("next").State != api.Sent {
					w.run(time.Millisecond)
				}
				w.setHears(ada, bo, false)
				w.await(time.Hour, "a gap", func() bool { return bo.gaps() > 0 })
				deleteGaps(w, bo)
				w.setHears(ada, bo, true)
				w.hears(5*time.Hour, text, bo)
			})
		}
	}
}
