package group_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"roost/proto/group"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/store"
)

var largeText = strings.Repeat("a large text. ", 5000)

// acquainted makes a pair who have seen that both run roost.
func (tb *table) acquainted() (ada, bo *member) {
	ada, bo = tb.pair()
	bo.say("hi")
	tb.run(time.Minute)
	return ada, bo
}

func (tb *table) only(members ...*member) { tb.members = members }

// plainMessage is what another client gets by the last pointer at the table. It knows of no twins.
func (tb *table) plainMessage() (message []byte, found bool) {
	for _, id := range slices.Backward(tb.order) {
		data := tb.boxes[id].Data
		if len(data) == 0 || data[0] != wire.Pointer {
			continue
		}
		total, at, err := wire.ParsePointer(data[1:])
		tb.check(err)
		for ; total > 0 && !tb.find(at).Missing; total, at = total-1, at.Advance(1) {
			message, found = append(message, tb.find(at).Data...), true
		}
		break
	}
	return message, found
}

// plainText reports whether another client gets all of largeText.
func (tb *table) plainText() bool {
	message, _ := tb.plainMessage()
	pieces := slices.Collect(slices.Chunk(message, pigeonhole.QuickSize))
	for i := range pieces {
		pieces[i] = pieces[i][1:]
	}
	msg, err := wire.Parse(bytes.Join(pieces, nil))
	return err == nil && msg.Texts[0] == largeText
}

// addSilent has a member let in someone who never writes, and so may be on any client.
func (tb *table) addSilent(by *member) {
	present := slices.Clone(tb.members)
	tb.members = make([]*member, 9) // for a seed of its own
	cy := tb.member()
	cy.Group = cy.all.Join("ridge", "cy", cy.all.KeyMaker()())
	tb.only(cy)
	tb.run(time.Second)
	tb.only(present...)
	tb.check(by.Add(tb.now, cy.Vouchers()[0].Voucher))
}

func TestAmongRoostsALargeMessageGoesOnlyInTheTwin(t *testing.T) {
	tb := newTable(t)
	ada, bo := tb.acquainted()
	ada.say(largeText)
	tb.run(5 * time.Minute)
	bo.wants("hi", largeText)
	if _, found := tb.plainMessage(); found {
		t.Error("plain pieces were written too")
	}
}

func TestBesideAnUnknownClientALargeMessageIsPlain(t *testing.T) {
	tb := newTable(t)
	ada, bo := tb.acquainted()
	tb.addSilent(bo)
	tb.run(5 * time.Second)
	before := len(tb.boxes)
	ada.say(largeText)
	tb.run(5 * time.Second)
	bo.wants("hi", largeText)
	message, _ := tb.plainMessage()
	if added := len(tb.boxes) - before; len(message) < len(largeText) || added > 50 {
		t.Errorf("%d bytes are plain, in %d boxes", len(message), added)
	}
}

func TestAClientThatJoinedUnheardGetsPlainPieces(t *testing.T) {
	for name, join := range map[string]func(tb *table, ada, bo *member){
		"by another member": func(tb *table, ada, bo *member) {
			tb.only(bo)
			tb.addSilent(bo)
			tb.run(5 * time.Second)
			tb.only(ada, bo)
			ada.say(largeText)
			ada.all.Tick(tb.now)
		},
		"by the author": func(tb *table, ada, _ *member) {
			tb.addSilent(ada)
			ada.say(largeText)
		},
	} {
		t.Run(name, func(t *testing.T) {
			tb := newTable(t)
			ada, bo := tb.acquainted()
			join(tb, ada, bo)
			tb.run(10 * time.Second)
			bo.wants("hi", largeText)
			if _, found := tb.plainMessage(); found {
				t.Fatal("ada knew of the newcomer in time")
			}
			restarted, err := ada.db.Copy(false)
			tb.check(err)
			ada.load(restarted)
			tb.run(2 * time.Minute)
			bo.wants("hi", largeText)
			if !tb.plainText() {
				t.Error("the newcomer cannot read it")
			}
		})
	}
}

func TestAClientThatJoinedUnheardIsNotLeftWaitingForADeletedMessage(t *testing.T) {
	tb := newTable(t)
	ada, bo := tb.acquainted()
	tb.addSilent(ada)
	id := ada.say(largeText)
	tb.run(40 * time.Second)
	bo.wants("hi", largeText)
	row, _ := ada.db.Message(id)
	ada.Forget(store.LineOf(row))
	ada.all.Store.DeleteLine(id)
	tb.run(2 * time.Minute)
	if message, found := tb.plainMessage(); !found || len(message) > 0 {
		t.Errorf("the first piece must be empty: found %v, %d bytes", found, len(message))
	}
}

func TestACancelledLongMessageIsNotReadAndCanBeSentAgain(t *testing.T) {
	for _, text := range []string{largeText[:20000], largeText + largeText} {
		tb := newTable(t)
		ada, bo := tb.acquainted()
		id := ada.say(text)
		for range 3 {
			ada.turn()
		}
		row, _ := ada.db.Message(id)
		tb.check(ada.Cancel(tb.now, store.LineOf(row)))
		ada.say("next")
		tb.run(time.Minute)
		bo.wants("hi", "next")
		if state := ada.stateOf(id); state != string(group.Cancelled) {
			t.Fatalf("it is %s", state)
		}
		row, _ = ada.db.Message(id)
		ada.Retry(tb.now, store.LineOf(row))
		tb.run(2 * time.Minute)
		if got := bo.lines(); len(got) != 3 || !slices.Contains(got, text) || ada.stateOf(id) != "read" {
			t.Errorf("bo has %d lines, and ada's is %s", len(got), ada.stateOf(id))
		}
	}
}
