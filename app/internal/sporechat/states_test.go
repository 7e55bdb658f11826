package sporechat_test

import (
	"bytes"
	"testing"
	"time"

	"roost/app/api"
)

func correspondents(t *testing.T) (d *desk, ada, bo *node) {
	d = newDesk(t)
	ada, bo = d.node("ada"), d.node("bo")
	do(ada, api.AcceptInvite, do(bo, api.MyInvite, api.None{}))
	return d, ada, bo
}

func TestAFileIsReceivedAndReadOnlyWhenWhole(t *testing.T) {
	_, ada, bo := correspondents(t)
	do(ada, api.Send, api.Outgoing{Target: "@bo", File: &api.FileData{Name: "map", Data: make([]byte, 5000)}})
	bag := do(ada, api.ExportBag, api.Bag{Target: "@bo", Armor: true}).Data
	lines := bytes.SplitAfter(bag, []byte("\n"))
	do(bo, api.ImportBag, api.Bag{Data: bytes.Join(lines[:2+14], nil)}) // her announce, the offer and some parts
	bo.shows("@ada", "map: offered")
	offer := do(bo, api.History, api.HistoryQuery{Target: "@ada"})[0]
	if offer.File.Done != 14 || offer.File.Parts != 28 {
		t.Errorf("the offer is %+v", offer.File)
	}
	do(bo, api.Retry, api.MessageID{ID: offer.ID})
	bo.shows("@ada", "map: arriving")
	do(bo, api.Cancel, api.MessageID{ID: offer.ID})
	bo.carryTo(ada)
	ada.shows("@bo", "map: sent")

	do(bo, api.ImportBag, api.Bag{Data: bag})
	bo.shows("@ada", "map: received")
	bo.carryTo(ada)
	ada.shows("@bo", "map: read")
}

func TestBlockedMailIsNeverRead(t *testing.T) {
	_, ada, bo := correspondents(t)
	do(bo, api.ChangePeer, api.PeerChange{Peer: ada.address(), Action: "block"})
	ada.say("@bo", "unwanted")
	ada.carryTo(bo)
	bo.carryTo(ada)
	ada.shows("@bo", "unwanted: sent")
}

func TestLettersThatARestoredReaderLostComeAgainOrLoseTheirMark(t *testing.T) {
	d, ada, bo := correspondents(t)
	exchange := func(text string) {
		bo.carryTo(ada)
		ada.say("@bo", text)
		ada.carryTo(bo)
		bo.carryTo(ada)
	}
	exchange("in the backup")
	backup, err := bo.options.DB.Copy(true)
	d.check(err)
	d.now = d.now.Add(3 * time.Hour)
	exchange("long ago")
	d.now = d.now.Add(10 * 24 * time.Hour)
	exchange("lately")

	bo.start(backup)
	bo.carryTo(ada)
	ada.shows("@bo", "in the backup: failed", "long ago: failed", "lately: queued")
	for _, m := range do(ada, api.History, api.HistoryQuery{Target: "@bo"})[:2] {
		do(ada, api.Retry, api.MessageID{ID: m.ID})
	}
	ada.carryTo(bo)
	bo.carryTo(ada)
	bo.shows("@ada", "in the backup: received", "long ago: received", "lately: received")
	ada.shows("@bo", "in the backup: read", "long ago: read", "lately: read")
}

func TestLinesThatComeLateStandInTheOrderOfWriting(t *testing.T) {
	d := newDesk(t)
	ada, bo, cy := d.node("ada"), d.node("bo"), d.node("cy")
	ada.say("#public", "first")
	ada.say("#public", "second")
	d.now = d.now.Add(time.Minute)
	bo.say("#public", "third")
	bo.carryTo(cy)
	cy.say("#public", "fourth")
	ada.carryTo(cy)
	cy.shows("#public", "first: received", "second: received", "third: received", "fourth: queued")
}

func TestADeletedPostIsNoLongerCarried(t *testing.T) {
	d := newDesk(t)
	ada, bo := d.node("ada"), d.node("bo")
	ada.say("#public", "regretted")
	ada.say("#public", "kept")
	ada.carryTo(bo)
	for _, n := range []*node{ada, bo} {
		first := do(n, api.History, api.HistoryQuery{Target: "#public"})[0]
		do(n, api.DeleteMessage, api.Deletion{ID: first.ID, Confirmed: true})
		bag := do(n, api.ExportBag, api.Bag{}).Data
		if bytes.Contains(bag, []byte("regretted")) || !bytes.Contains(bag, []byte("kept")) {
			t.Errorf("the bag holds %q", bag)
		}
	}
}

func TestAQuickAnswerStandsBelowItsQuestionForALateReader(t *testing.T) {
	d := newDesk(t)
	ada, bo, cy := d.node("ada"), d.node("bo"), d.node("cy")
	var want []string
	for _, round := range []string{"1", "2", "3"} {
		ada.say("#public", "Q"+round)
		ada.say("#public", "well?")
		ada.carryTo(bo)
		bo.say("#public", "A"+round)
		bo.carryTo(ada)
		want = append(want, "Q"+round+": received", "well?: received", "A"+round+": received")
	}
	ada.carryTo(cy)
	cy.shows("#public", want...)
}
