package main

import (
	"fmt"
	"testing"

	"roost/app/api"
)

func TestWaitingEndsOnceNoReceiptIsAwaited(t *testing.T) {
	t.Parallel()
	ada, bo := neighbours(t)
	bo.run("peer", "block", "ada")
	waiter := start(t, ada.command("send", "@bo", "--wait", "read", "hello"))
	sent := ada.awaitMessage("@bo", "hello", api.Sent, api.Stored)
	ada.run("cancel", fmt.Sprint(sent.ID))
	waiter.awaitOutput("will not become read")
}
