package sim

import (
	"strings"
	"testing"
	"time"

	"roost/app/api"
)

func TestALetterOutlastsItsExpiryUntilItIsRead(t *testing.T) {
	w, ada, bo, _ := sporeTrio(t, nil)
	call(w, ada, api.SetExpiry, api.Expiry{Target: "@bo", Seconds: 3600})
	bo.cutPower()
	w.check(ada.say("@bo", "while you were away"))
	w.run(2 * time.Hour)
	w.reads(0, ada, "@bo", "while you were away")
	w.check(bo.start())
	w.reads(time.Hour, bo, "@ada", "hello", "hello", "while you were away")
	w.reads(2*time.Minute, ada, "@bo")
}

func TestDeletingAnUnreadLetterSaysThatItIsNotSentAgain(t *testing.T) {
	w, ada, bo, _ := sporeTrio(t, nil)
	bo.cutPower()
	w.check(ada.say("@bo", "while you were away"))
	w.run(time.Minute)
	_, deleting := api.DeleteMessage.Call(ada, api.Deletion{ID: ada.lastIn("@bo").ID})
	_, clearing := api.ClearHistory.Call(ada, api.Target{Target: "@bo"})
	for _, question := range []error{deleting, clearing} {
		if question == nil || !strings.Contains(question.Error(), "not sent again") {
			t.Errorf("the question is: %v", question)
		}
	}
}

func TestAFileThatIsFetchedOnItsLastDayIsRead(t *testing.T) {
	w, ada, bo, _ := sporeTrio(t, nil)
	ada.tap = func(frame []byte) bool { return len(frame) < 1000 } // the offer, and no parts
	file := call(w, ada, api.Send, fileFor("@bo", 0, 3000))
	w.run(time.Second)
	bo.cutPower()
	ada.tap = nil
	w.run(6 * 24 * time.Hour)
	w.check(bo.start())
	w.becomes(time.Hour, ada, file, api.Read)
}
