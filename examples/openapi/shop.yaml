openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /orders/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: get_order
      summary: Look up an order.
    delete:
      operationId: delete_order
      summary: Delete an order.
  /refunds:
    post:
      operationId: refund
      summary: Refund an order.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [order_id, cents]
              properties:
                order_id: {type: string}
                cents: {type: integer, minimum: 1}
