package main

func Example() {
	main()
	// Output:
	// get_order, in doubt: false
	// {"id":"A-17","item":"teapot","cents":2500}
	// get_order, in doubt: false
	// Error: the server answered 404 Not Found
	// 404 page not found
	// refund, in doubt: true
	// Error: the server answered 502 Bad Gateway
	// The payment service did not answer; it may have taken effect, so check before calling it again
}
