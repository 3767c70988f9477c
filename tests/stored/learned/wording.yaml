train:
  shower: [Find the toilet]
  bed: [Find the nightstand, Find the wardrobe]
test:
  others: {shower: [Get the bathtub], bed: [Get the bed], toaster: [Get the microwave]}
