package sim

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"roost/app/api"
	"roost/store"
)

const week = 7 * 24 * time.Hour

// notices is what roost itself has written into "ridge".
func (n *node) notices() string {
	var all []string
	for _, m := range n.history("ridge", 0) {
		if m.State == api.Notice {
			all = append(all, m.Text)
		}
	}
	return strings.Join(all, "\n")
}

func (n *node) gaps() (count int) {
	for _, m := range n.history("ridge", 0) {
		if m.State == api.Gap {
			count++
		}
	}
	return count
}

// everyoneHears has each member write, and waits until all the others have it.
func (w world) everyoneHears(word string, members ...*node) {
	w.t.Helper()
	for _, n := range members {
		w.check(n.say("ridge", word+" "+n.name))
		w.hears(10*time.Minute, word+" "+n.name, members...)
	}
}

func TestHidingAndLeaving(t *testing.T) {
	skipIfShort(t)
	w := newWorld(t, 1, 0)
	w.node("hub", hubReplica)
	members := w.group(toHub, "ada", "bo", "cy")
	ada, bo, cy := members[0], members[1], members[2]
	w.everyoneHears("before from", members...)
	call(w, ada, api.HideMember, api.Person{Group: "ridge", Member: "CY", Confirmed: true})
	w.check(errors.Join(cy.say("ridge", "from cy"), ada.say("ridge", "from ada")))
	w.hears(time.Minute, "from ada", bo, cy)
	w.hears(time.Minute, "from cy", bo)
	if slices.Contains(ada.texts("ridge"), "from cy") || !strings.Contains(ada.notices(), "they can still read") {
		t.Errorf("ada has %q and was told:\n%s", ada.texts("ridge"), ada.notices())
	}
	if m := ada.line("before from cy"); m.From != "cy" {
		t.Errorf("what cy wrote before is now %+v", m)
	}
	call(w, bo, api.LeaveGroup, api.Name{Name: "ridge", Confirmed: true})
	w.restart(bo)
	if left := call(w, bo, api.Conversations, api.None{}); slices.ContainsFunc(left, func(c api.Conversation) bool { return c.Kind == "group" }) {
		t.Errorf("bo still has %+v", left)
	}
	w.await(time.Minute, "the others are told", func() bool {
		return strings.Contains(ada.notices(), "bo left") && ada.members("ridge") == 1 && cy.members("ridge") == 2
	})
	dee := w.node("dee", toHub)
	w.check(ada.invite("ridge", dee))
	w.await(time.Minute, "dee is in", func() bool { return dee.members("ridge") > 0 })
	w.everyoneHears("later from", ada, dee)
}

// restore replaces a node's database with a backup.
func (w world) restore(n *node, path string) {
	w.t.Helper()
	n.cutPower()
	w.check(n.db.Close())
	var err error
	n.db, err = store.Open(path, store.Options{})
	w.check(errors.Join(err, n.start()))
}

func TestARestoredBackupCatchesUpWithItself(t *testing.T) {
	skipIfShort(t)
	w := newWorld(t, 1, 0)
	hub := w.node("hub", hubReplica)
	members := w.group(toHub, "ada", "bo")
	ada, bo, path := members[0], members[1], filepath.Join(t.TempDir(), "backup.db")
	w.setReaches(ada, hub, false)
	w.check(errors.Join(ada.say("ridge", "one"), ada.say("ridge", "two")))
	call(w, ada, api.Backup, api.Path{Path: path})
	w.setReaches(ada, hub, true)
	w.check(bo.say("ridge", "meanwhile"))
	w.hears(time.Minute, "meanwhile", ada)
	w.check(ada.say("ridge", "three"))
	w.hears(time.Minute, "three", bo)
	w.restore(ada, path)
	w.check(ada.say("ridge", "four"))
	w.hears(time.Minute, "four", bo)
	w.run(time.Minute)
	for _, n := range members {
		if got := slices.Sorted(slices.Values(n.texts("ridge"))); !slices.Equal(got, []string{"four", "meanwhile", "one", "three", "two"}) {
			t.Errorf("%s has %q", n.name, got)
		}
	}
	if !strings.Contains(ada.notices(), "restoring a backup") {
		t.Errorf("ada was told:\n%s", ada.notices())
	}
}

func TestSweptBoxesAreRewrittenForAnAbsentMember(t *testing.T) {
	skipIfShort(t)
	for _, medium := range []int{0, 3} {
		w := newWorld(t, 1, 0)
		w.node("hub", media[medium].replica)
		members := w.group(media[medium].member, "ada", "bo")
		w.check(members[1].stop())
		w.check(members[0].say("ridge", "while you were away"))
		w.run(3 * week)
		w.check(members[1].start())
		w.hears(5*time.Minute, "while you were away", members[1])
	}
}

func TestReadersStepPastALostBoxAndFillItLater(t *testing.T) {
	skipIfShort(t)
	for _, medium := range []int{0, 3} {
		w := newWorld(t, 1, 0)
		hub := w.node("hub", media[medium].replica)
		members := w.group(media[medium].member.with(stockOnly).with(keys{"pigeonhole.receipts": "prompt"}), "ada", "bo", "cy")
		ada, bo, cy := members[0], members[1], members[2]
		w.everyoneHears("hello from", members...)
		w.run(10 * time.Minute)
		w.check(errors.Join(cy.stop(), ada.say("ridge", "lost")))
		w.hears(time.Minute, "lost", bo)
		w.run(10 * time.Minute)
		w.check(errors.Join(hub.stop(), ada.stop()))
		w.node("a hub with an empty disk", media[medium].replica)
		w.run(2 * time.Hour)
		w.check(errors.Join(bo.say("ridge", "found"), cy.start()))
		w.hears(3*time.Hour, "found", cy)
		// On a wire bo gives the new replica the box, with its author gone. On a radio only the author pays for that.
		if medium != 0 {
			w.await(12*time.Hour, "a gap", func() bool { return cy.gaps() > 0 })
			w.check(ada.start())
		}
		w.hears(12*time.Hour, "lost", cy)
		if texts := cy.texts("ridge"); slices.Index(texts, "lost") > slices.Index(texts, "found") {
			t.Errorf("cy has %q", texts)
		}
		w.await(12*time.Hour, "no gap", func() bool { return cy.gaps() == 0 })
	}
}
