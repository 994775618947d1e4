"""What a careful researcher would write without emostudy. Nothing here imports it."""
