package sim

import (
	"errors"
	"testing"
	"time"

	"roost/app/api"
)

func TestRepliesAndReactionsInTopicsAndMail(t *testing.T) {
	for name, c := range map[string]struct {
		adaSays, boSays string
		set             keys
		file            *api.FileData
	}{
		"a topic":       {adaSays: "#hut", boSays: "#hut"},
		"a keyed topic": {adaSays: "#club", boSays: "#club"},
		"mail":          {adaSays: "@bo", boSays: "@ada"},
		"stamped posts": {adaSays: "#hut", boSays: "#hut", set: keys{"spore.stamp": "4"}},
		"stamped mail":  {adaSays: "@bo", boSays: "@ada", set: keys{"spore.stamp": "4"}},
		"a file":        {adaSays: "@bo", boSays: "@ada", file: &api.FileData{Name: "map", Data: []byte("x")}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 0)
			ada, bo := w.node("ada", sporeHub.with(c.set)), w.node("bo", toSporeHub.with(c.set))
			key := call(w, ada, api.KeyTopic, api.TopicKey{Name: "club", New: true}).Key
			call(w, bo, api.KeyTopic, api.TopicKey{Name: "club", Key: key})
			call(w, bo, api.FollowTopic, api.Name{Name: "hut"})
			w.run(time.Minute)
			question := api.Outgoing{Target: c.adaSays, File: c.file, Confirmed: true}
			if c.file == nil {
				question.Text = "tea?"
			}
			asked := map[*node]int64{ada: call(w, ada, api.Send, question).ID}
			w.run(time.Minute)
			asked[bo] = bo.lastIn(c.boSays).ID
			w.check(ada.stop())
			call(w, bo, api.Send, api.Outgoing{Target: c.boSays, Text: "yes", ReplyTo: asked[bo], Confirmed: true})
			call(w, bo, api.React, api.Reacting{ID: asked[bo], Text: "👀"})
			call(w, bo, api.React, api.Reacting{ID: asked[bo], Text: "👍"})
			w.restart(bo)
			w.check(ada.start())
			w.run(10 * time.Minute)
			for n, target := range map[*node]string{ada: c.adaSays, bo: c.boSays} {
				got := call(w, n, api.GetMessage, api.MessageID{ID: asked[n]}).Reactions
				if len(got) != 1 || got[0].From != "bo" || got[0].Text != "👍" {
					t.Errorf("%s has the reactions %+v", n.name, got)
				}
				if m := n.lastIn(target); m.Text != "yes" || m.ReplyTo == nil || *m.ReplyTo != asked[n] {
					t.Errorf("%s has the answer %+v", n.name, m)
				}
			}
			call(w, bo, api.React, api.Reacting{ID: asked[bo]})
			w.await(time.Minute, "it is taken back", func() bool {
				return len(call(w, ada, api.GetMessage, api.MessageID{ID: asked[ada]}).Reactions) == 0
			})
		})
	}
}

func TestALateReplyStandsBelowItsPostWhateverItsClock(t *testing.T) {
	w := newWorld(t, 1, 0)
	ada := w.node("ada", sporeHub)
	bo := w.node("bo", toSporeHub, func(n *node) { n.skew = -10 * time.Minute })
	call(w, bo, api.FollowTopic, api.Name{Name: "hut"})
	w.run(time.Minute)
	w.check(ada.say("#hut", "tea?"))
	w.reads(time.Minute, bo, "#hut", "tea?")
	w.check(ada.stop())
	call(w, bo, api.Send, api.Outgoing{Target: "#hut", Text: "yes", ReplyTo: bo.lastIn("#hut").ID})
	bag := call(w, bo, api.ExportBag, api.Bag{})
	w.check(errors.Join(bo.stop(), ada.start()))
	call(w, ada, api.ImportBag, bag)
	w.reads(time.Minute, ada, "#hut", "tea?", "yes")
}

func TestClocksThatDifferALittleReorderNoTopic(t *testing.T) {
	for _, skew := range []time.Duration{-3 * time.Minute, 3 * time.Minute} {
		w := newWorld(t, 1, 0)
		ada, bo := w.node("ada", sporeHub), w.node("bo", toSporeHub, func(n *node) { n.skew = skew })
		w.run(time.Minute)
		lines := []string{"Q1", "A1", "Q2", "A2", "Q3", "A3"}
		for i, line := range lines {
			w.check([]*node{ada, bo}[i%2].say("#public", line))
			w.run(10 * time.Second)
		}
		w.reads(time.Minute, w.node("cy", toSporeHub), "#public", lines...)
	}
}
